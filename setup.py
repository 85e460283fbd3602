"""Builds the kernels: once for the baseline CPU and, on x86-64, once more for AVX2."""

import os
import sysconfig
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# A published wheel without its kernels would be slow with no sign of why.
REQUIRED = "1" in (os.environ.get("CIBUILDWHEEL"), os.environ.get("PRIORBOX_REQUIRE_EXTENSION"))
ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")
X86_64 = sysconfig.get_platform().endswith(("x86_64", "amd64"))

# Fused multiply-add stays off, as it would change last bits from one CPU to the next.
GCC_FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
MSVC_FLAGS = ["/O2", "/fp:precise"]
DEBUG_INFO_OFF = [] if "-g" in os.environ.get("CFLAGS", "").split() else ["-g0"]


class BuildKernels(build_ext):
    def build_extension(self, ext: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        ext.extra_compile_args = [*MSVC_FLAGS] if msvc else [*GCC_FLAGS, *DEBUG_INFO_OFF]
        if ext.name.endswith("_avx2"):
            ext.extra_compile_args.append("/arch:AVX2" if msvc else "-mavx2")
        super().build_extension(ext)


extensions = cythonize(
    [
        Extension(
            f"priorbox.{name}",
            [f"src/priorbox/{name}.pyx"],
            include_dirs=["src/priorbox/_kernels", "src/priorbox/include"],
            depends=glob("src/priorbox/*/*.h"),
            define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
            py_limited_api=ABI3,
        )
        for name in (["_core", "_core_avx2"] if X86_64 else ["_core"])
    ],
    include_path=["src/priorbox/include"],
    compiler_directives={
        "language_level": 3,
        "cdivision": True,
        "auto_pickle": False,
        "binding": False,
        "freethreading_compatible": True,
    },
)
for extension in extensions:
    extension.optional = not REQUIRED  # Set here because cythonize() drops it.

setup(
    ext_modules=extensions,
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if ABI3 else {},
)
