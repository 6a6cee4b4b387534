"""Element types, under the names that torch gives them."""

import math
from typing import NamedTuple


class Dtype(NamedTuple):
    name: str
    size: int
    """Bytes for each element. An element of packed FP4 is a byte of two values."""
    fraction_bits: int | None = None
    """None for an integer or a boolean."""
    smallest: float = 0.0
    """An error below this is underflow. Flushing to zero is allowed where hardware does it."""
    largest: float = math.inf

    @property
    def is_float(self) -> bool:
        return self.fraction_bits is not None

    @property
    def is_wide_float(self) -> bool:
        """A type that arithmetic is done in, as opposed to a quantised one."""
        return self.is_float and self.size >= 2


FP4 = "float4_e2m1fn_x2"
FP4_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)

DTYPES = {
    dtype.name: dtype
    for dtype in (
        Dtype("float64", 8, 52, 2.0**-1022, 1.79e308),
        Dtype("float32", 4, 23, 2.0**-126, 3.4e38),
        Dtype("float16", 2, 10, 2.0**-23, 65504),
        Dtype("bfloat16", 2, 7, 2.0**-126, 3.38e38),
        Dtype("float8_e4m3fn", 1, 3, 2.0**-9, 448),
        Dtype("float8_e5m2", 1, 2, 2.0**-16, 57344),
        Dtype(FP4, 1, 1, 0.5, 6),
        Dtype("int64", 8),
        Dtype("int32", 4),
        Dtype("int16", 2),
        Dtype("int8", 1),
        Dtype("uint8", 1),
        Dtype("bool", 1),
    )
}
SPELLINGS = {**{name: name for name in DTYPES}, "float4_e2m1": FP4}
