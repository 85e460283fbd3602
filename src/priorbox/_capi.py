"""What `priorbox_import()` in priorbox.h loads."""

from . import _backend

if not hasattr(_backend.kernels, "capsule"):
    raise ImportError(f"priorbox's C API needs the compiled kernels, but the backend is python ({_backend.reason})")
capsule: object = _backend.kernels.capsule
