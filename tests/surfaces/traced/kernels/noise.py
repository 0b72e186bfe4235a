def scale(x, *, generator):
    return x * (1 + generator.random(x.shape))
