"""These are the kernels' types as Python sees them. `types.pxd` says what each is in C."""

from array import array
from typing import TypeAlias

Int: TypeAlias = int
# Compiled, its products wrap around. Uncompiled they grow, so they are masked.
Bits: TypeAlias = int
Flag: TypeAlias = bool
Bytes: TypeAlias = bytes | bytearray | memoryview
WritableBytes: TypeAlias = bytearray
SignedBytes: TypeAlias = memoryview
IntView: TypeAlias = "array[int]"
BitsView: TypeAlias = "array[int]"
FloatView: TypeAlias = "array[float] | memoryview[float]"
# Compiled, `str` admits no subclass.
AnyText: TypeAlias = str
