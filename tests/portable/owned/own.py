"""Device kernels that record each call and decline it, so that the generated kernel runs."""

asked = []


def _declining(name):
    def kernel(*args, **kwargs):
        asked.append(name)
        return NotImplemented

    return kernel


gelu, softmax, total, mm = map(_declining, ["gelu", "softmax", "sum", "mm"])
