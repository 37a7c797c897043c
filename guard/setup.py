"""Builds libpicket-guard into the package. ctypes loads it, so it needs no header of Python's, and
one build serves every version."""
from glob import glob

from setuptools import Extension, setup

setup(ext_modules=[Extension("picket_guard._library", sorted(glob("lib/*.c")),
                             depends=sorted(glob("lib/*.h")), py_limited_api=True,
                             extra_compile_args=["-std=gnu11", "-O2", "-fno-math-errno"])])
