"""The same kernels, which setup.py builds with AVX2 switched on."""

include "_core.pyx"
