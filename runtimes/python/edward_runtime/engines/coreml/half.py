"""Rounding to the values of fp16 while staying in fp32, where NumPy is fast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW = 512
_EXPONENT_BITS = 0x7F800000


@np.errstate(over="ignore", invalid="ignore")
def as_half(value: Any) -> NDArray[np.float32]:
    x = np.asarray(value, np.float32)
    if x.size <= _FEW:
        return x.astype(np.float16).astype(np.float32)
    # NumPy's cast is scalar code, and slower still on tiny values. Adding a number whose last
    # place is fp16's last place for x makes the processor do the same rounding.
    anchor = (x.view(np.int32) & _EXPONENT_BITS).view(np.float32).clip(2.0**-14, 2.0**16)
    anchor *= 1.5 * 2**13
    rounded = x + anchor
    rounded -= anchor
    rounded *= 2.0**112  # What overflows fp16 overflows here, and stays infinite.
    rounded *= 2.0**-112
    return rounded
