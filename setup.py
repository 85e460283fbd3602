"""Builds each variant of the kernels twice: as an extension module, and without Python for libpriorbox."""

import os
import re
import runpy
import shlex
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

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
GCC_FLAGS = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# These are the parts of -O3 that matter. The rest of it makes the wheel a sixth larger.
GCC_FLAGS += ["-O2", "-ftree-vectorize", "-fpeel-loops", "--param=max-inline-insns-single=200"]
MSVC_FLAGS = ["/O2", "/fp:precise"]
DEBUG_INFO_OFF = [] if "-g" in os.environ.get("CFLAGS", "").split() else ["-g0"]
INCLUDES = ["src/priorbox/_bindings", "src/priorbox/_kernels", "src/priorbox/include"]
HEADERS = glob("src/priorbox/**/*.h", recursive=True)
LIBRARY = Path("src/priorbox/_library")
MACROS = [("Py_LIMITED_API", "0x030B0000")] if ABI3 else []


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        self.parallel = self.parallel or True
        super().finalize_options()

    def flags(self, variant) -> list[str]:
        if self.compiler.compiler_type == "msvc":
            return [*MSVC_FLAGS, *variant.msvc_flags]
        return [*GCC_FLAGS, *DEBUG_INFO_OFF, *variant.gcc_flags]

    def build_extension(self, ext: Extension) -> None:
        ext.extra_compile_args = self.flags(VARIANTS[ext.name])
        super().build_extension(ext)

    def run(self) -> None:
        super().run()
        module = Path(self.get_ext_fullpath("priorbox._core"))
        if module.exists():  # Without a compiler it does not, and the NumPy fallback serves.
            folder, notes = module.parent / "lib", [*LIBRARY.glob("cmake/*/*"), *LIBRARY.glob("pkgconfig/*")]
            newest = max(os.path.getmtime(path) for path in [*LIBRARY.glob("*.c"), *notes, *HEADERS, __file__])
            stamp = folder / notes[-1].relative_to(LIBRARY)
            if self.force or not stamp.exists() or stamp.stat().st_mtime < newest:
                self.link_library(self.library_objects(), folder)
                for note in notes:
                    target = folder / note.relative_to(LIBRARY)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_text(note.read_text().replace("@VERSION@", self.distribution.get_version()))

    def library_objects(self) -> list[str]:
        # /GL would tie the static library to one version of the compiler.
        own_flags = ["/GL-"] if self.compiler.compiler_type == "msvc" else ["-fvisibility=hidden"]

        def compile_for(variant, source: str = "entry.c") -> str:
            renamed = {"priorbox_fill": "fill", "__pyx_module_is_main_entry": "unused"}
            macros = [(old, f"priorbox_{new}_{variant.level}") for old, new in renamed.items()]
            macros += [("Py_NO_ENABLE_SHARED", "1"), *MACROS]  # On Windows, Python.h would else ask for its library.
            macros += [] if X86_64 else [("PRIORBOX_BASELINE_ONLY", "1")]  # A universal2 build has an x86 half too.
            folder, flags = f"{self.build_temp}/library{variant.level}", self.flags(variant) + own_flags
            return self.compiler.compile([str(LIBRARY / source)], folder, macros, INCLUDES, extra_postargs=flags)[0]

        with ThreadPoolExecutor() as threads:
            return [compile_for(VARIANTS["priorbox._core"], "dispatch.c"), *threads.map(compile_for, VARIANTS.values())]

    def link_library(self, objects: list[str], folder: Path) -> None:
        compiler, msvc = self.compiler, self.compiler.compiler_type == "msvc"
        compiler.force = True
        compiler.create_static_lib(objects, "priorbox_static" if msvc else "priorbox", str(folder))
        if msvc:
            header = Path("src/priorbox/include/priorbox/priorbox.h").read_text()
            exports = [f"/EXPORT:{name}" for name in re.findall(r"^PRIORBOX_API .*?(\w+)\(", header, re.MULTILINE)]
            compiler.link_shared_object(objects, "priorbox.dll", str(folder), extra_postargs=exports)
            return
        name, flags = "libpriorbox.so", ["-shared", "-Wl,-soname,libpriorbox.so", "-Wl,--no-undefined"]
        if sys.platform == "darwin":
            name, flags = "libpriorbox.dylib", ["-dynamiclib", "-Wl,-install_name,@rpath/libpriorbox.dylib"]
        flags += shlex.split(" ".join(os.environ.get(key, "") for key in ("CFLAGS", "LDFLAGS", "ARCHFLAGS")))
        # As for a program, which keeps out the flags that Python's own modules are linked with.
        compiler.link(compiler.EXECUTABLE, objects, name, str(folder), libraries=["m"], extra_postargs=flags)


modules = [
    Extension(
        name,
        [f"src/priorbox/{variant.module}.pyx"],
        include_dirs=INCLUDES,
        depends=HEADERS,
        define_macros=MACROS,
        py_limited_api=ABI3,
    )
    for name, variant in VARIANTS.items()
]
*extensions, _ = cythonize(
    [*modules, Extension("entry", [str(LIBRARY / "entry.pyx")])],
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
