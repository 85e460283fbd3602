# What `_backend.py` asks of the baseline variant before it imports a wider one.

cdef extern from "common/cpu.h":
    int probed_level "cpu_level"()


def cpu_level():
    return probed_level()
