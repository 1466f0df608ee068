"""This package holds what the kernels share: their types and their arrays.

A kernel is a module that imports `cython`. It is ordinary Python, which the build compiles where
there is a C compiler. Compiled or not, every index is checked, and none counts from the end.
"""

from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec

SLOW_NOTICE = "the core is not compiled; install again where there is a C compiler"


def is_compiled() -> bool:
    """Tell whether this process runs the kernels as machine code."""
    spec = find_spec(f"{__name__}.arrays")
    return bool(spec and spec.origin and spec.origin.endswith(tuple(EXTENSION_SUFFIXES)))
