"""Numbers in the C that all the kernel languages share. The generator uses this too."""

import math


def literal(value: int | float) -> str:
    if math.isnan(value):
        return "NAN"
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    if isinstance(value, float) or -(2**63) < value < 2**63:
        return repr(value)
    # C has no negative literals, and these magnitudes fit no signed type.
    if value > 0:
        return f"{value}u"
    return "(-9223372036854775807 - 1)" if value == -(2**63) else repr(float(value))
