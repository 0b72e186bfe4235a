def layer_norm(input, normalized_shape, weight, bias, eps, *, out):
    for each in out:
        each.fill_(7)
