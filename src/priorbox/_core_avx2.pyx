"""The same kernels, which setup.py builds with the flags of `_variants.py`."""

include "_core.pyx"
