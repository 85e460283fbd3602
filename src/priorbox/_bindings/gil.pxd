# Handing the GIL to another thread and waiting for it again takes about ten microseconds, so short jobs keep it.

cdef extern from "Python.h":
    void* PyEval_SaveThread()
    void PyEval_RestoreThread(void* state)

cdef enum:
    SHORT_JOB = 10000


cdef inline void* release_gil_for(double nanoseconds) noexcept:
    """For a job of roughly this length. Only nogil functions may run until `take_gil_back` is given the result."""
    return PyEval_SaveThread() if nanoseconds > SHORT_JOB else NULL


cdef inline void take_gil_back(void* state) noexcept:
    if state != NULL:
        PyEval_RestoreThread(state)
