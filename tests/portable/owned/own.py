"""Each notes that it was asked, and leaves the call to the generated kernel."""

asked = []


def _declining(name):
    def kernel(*args, **kwargs):
        asked.append(name)
        return NotImplemented

    return kernel


gelu, softmax, total, mm = map(_declining, ["gelu", "softmax", "sum", "mm"])
