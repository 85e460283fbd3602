"""Builds the kernels: once for the baseline CPU and, on x86-64, once more for each wider variant."""

import os
import runpy
import sysconfig
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# A published wheel without its kernels would be slow with no sign of why.
REQUIRED = "1" in (os.environ.get("CIBUILDWHEEL"), os.environ.get("PRIORBOX_REQUIRE_EXTENSION"))
ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")
X86_64 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
VARIANTS = {
    f"priorbox.{variant.module}": variant
    for variant in runpy.run_path("src/priorbox/_variants.py")["VARIANTS"].values()
    if X86_64 or not variant.level
}

# Fused multiply-add stays off, as it would change last bits from one CPU to the next.
GCC_FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
MSVC_FLAGS = ["/O2", "/fp:precise"]
DEBUG_INFO_OFF = [] if "-g" in os.environ.get("CFLAGS", "").split() else ["-g0"]


class BuildKernels(build_ext):
    def build_extension(self, ext: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        ext.extra_compile_args = [*MSVC_FLAGS] if msvc else [*GCC_FLAGS, *DEBUG_INFO_OFF]
        variant = VARIANTS[ext.name]
        ext.extra_compile_args += variant.msvc_flags if msvc else variant.gcc_flags
        super().build_extension(ext)


extensions = cythonize(
    [
        Extension(
            name,
            [f"src/priorbox/{variant.module}.pyx"],
            include_dirs=["src/priorbox/_kernels", "src/priorbox/include"],
            depends=glob("src/priorbox/**/*.h", recursive=True),
            define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
            py_limited_api=ABI3,
        )
        for name, variant in VARIANTS.items()
    ],
    include_path=["src", "src/priorbox/include"],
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
