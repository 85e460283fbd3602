"""Compiles the bindings once and the kernels once for each variant. The modules and libpriorbox share those objects."""

import gc
import os
import re
import runpy
import shlex
import shutil
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path
from subprocess import CalledProcessError

from Cython.Compiler import Main
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

# A published wheel without its kernels would be slow with no sign of why.
REQUIRED = "1" in (os.environ.get("CIBUILDWHEEL"), os.environ.get("PRIORBOX_REQUIRE_EXTENSION"))
ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")
X86_64 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
BASELINE = "priorbox._core"
VARIANTS = {
    f"priorbox.{variant.module}": variant
    for variant in runpy.run_path("src/priorbox/_variants.py")["VARIANTS"].values()
    if X86_64 or not variant.level
}

# Fused multiply-add stays off, as it would change last bits from one CPU to the next.
GCC_FLAGS = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
GCC_FLAGS += ["-fvisibility=hidden", "-Wno-unused", "-Wno-attributes"]
# These are the parts of -O3 that matter. The rest of it makes the wheel a sixth larger.
GCC_FLAGS += ["-O2", "-ftree-vectorize", "-fpeel-loops", "--param=max-inline-insns-single=200"]
MSVC_FLAGS = ["/O2", "/fp:precise", "/GL-"]  # /GL would tie the static library to one version of the compiler.
DEBUG_INFO_OFF = [] if "-g" in os.environ.get("CFLAGS", "").split() else ["-g0"]
INCLUDES = ["src/priorbox/_bindings", "src/priorbox/_kernels", "src/priorbox/include"]
HEADERS = glob("src/priorbox/**/*.h", recursive=True)
LIBRARY = Path("src/priorbox/_library")
BINDINGS, ENTRY, KERNELS = Path("src/priorbox/_core.c"), LIBRARY / "entry.c", LIBRARY / "kernels.c"
MACROS = [("Py_LIMITED_API", "0x030B0000")] if ABI3 else []
MACROS += [] if X86_64 else [("PRIORBOX_BASELINE_ONLY", "1")]  # A universal2 build has an x86 half too.
FAILURES = BaseError, CCompilerError, OSError, CalledProcessError
IN_PLACE_OF_PYTHON = """
#include <stddef.h>
typedef ptrdiff_t Py_ssize_t;
#define CYTHON_INLINE inline
#define CYTHON_UNUSED
#define PY_LONG_LONG long long
#define __PYX_EXTERN_C extern
"""


def without_python(module: str) -> str:
    """The types, strings and functions of a nogil module, found by the comments that Cython puts before each.

    Linkers can drop unused code, but not on every system from a static library, so Python's part is cut from the C.
    What cannot be cut becomes an #error, and is reported as any other failure of the compiler is.
    """
    code = IN_PLACE_OF_PYTHON
    for mark in "Early includes", "--- Type declarations", "Module declarations from", "string_decls", "module_code":
        part = re.search(rf"/\*[^\n]*{mark}(.*?)(?=/\* #### Code|#ifdef _OPENMP)", module, re.S)
        code += part[0] if part else f'\n#error "the output of this Cython lacks the mark {mark}"\n'
    for name in re.findall(r"(?m)^static [^(\n]*\b__pyx_vp?_(\w+)[^(\n]*;", code):
        code += f'\n#error "a kernel has the variable {name}, which only the init of a Python module would set"\n'
    return code


def is_stale(target: Path, *sources: Path) -> bool:
    return not target.exists() or target.stat().st_mtime < max(map(os.path.getmtime, [*sources, *HEADERS, __file__]))


class BuildKernels(build_ext):
    def compiled(self, source: Path, name: str, *macros: tuple[str, str]) -> str:
        """The object file, for the variant that has this module's name."""
        variant, folder = VARIANTS[name], f"{self.build_temp}/{name}"
        flags = [*GCC_FLAGS, *DEBUG_INFO_OFF, *variant.gcc_flags]
        if self.compiler.compiler_type == "msvc":
            flags = [*MSVC_FLAGS, *variant.msvc_flags]
        (target,) = self.compiler.object_filenames([str(source)], output_dir=folder)
        if self.force or is_stale(Path(target), source):
            self.compiler.compile([str(source)], folder, [*MACROS, *macros], INCLUDES, extra_postargs=flags)
        return target

    def kernels_of(self, name: str) -> str:
        renamed = "priorbox_fill", f"priorbox_fill_{VARIANTS[name].level}"
        return self.compiled(KERNELS, name, renamed)

    def build_extensions(self) -> None:
        try:
            if not getattr(self.compiler, "initialized", True):  # MSVC would else do so in several threads at once.
                self.compiler.initialize()
            with ThreadPoolExecutor() as threads:
                bindings = threads.submit(self.compiled, BINDINGS, BASELINE, ("PyInit__core", "priorbox_init_bindings"))
                self.kernels = dict(zip(VARIANTS, threads.map(self.kernels_of, VARIANTS), strict=True))
            for extension in self.extensions:
                extension.extra_objects = extension.depends = [bindings.result(), self.kernels[extension.name]]
                self.build_extension(extension)
        except FAILURES as error:
            if REQUIRED:
                raise
            self.warn(f"the kernels were not compiled, so the NumPy fallback will serve: {error}")
            self.kernels = {}

    def run(self) -> None:
        super().run()
        module = Path(self.get_ext_fullpath(BASELINE))
        try:
            if module.exists() and self.kernels:
                self.build_library(module.parent / "lib")
        except FAILURES as error:
            if REQUIRED:
                raise
            shutil.rmtree(module.parent / "lib", ignore_errors=True)
            self.warn(f"the C library was not built, and the Python package does without it: {error}")

    def build_library(self, folder: Path) -> None:
        self.link_library([self.compiled(LIBRARY / "dispatch.c", BASELINE), *self.kernels.values()], folder)
        for note in [*LIBRARY.glob("cmake/*/*"), *LIBRARY.glob("pkgconfig/*")]:
            target = folder / note.relative_to(LIBRARY)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(note.read_text().replace("@VERSION@", self.distribution.get_version()))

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


DIRECTIVES = {"cdivision": True, "auto_pickle": False, "binding": False, "emit_code_comments": False}
DIRECTIVES["freethreading_compatible"] = True
gc.disable()  # Collecting slows Cython down, and frees little.
for target in BINDINGS, ENTRY:
    if is_stale(target, *Path("src").rglob("*.p[xy][dix]")):  # cythonize() takes seconds to find that out.
        options = {"include_path": ["src", "src/priorbox/include"], "language_level": 3}
        if Main.compile(str(target.with_suffix(".pyx")), compiler_directives=DIRECTIVES, **options).num_errors:
            sys.exit(f"{target} could not be generated")
if is_stale(KERNELS, ENTRY):
    KERNELS.write_text(without_python(ENTRY.read_text("utf-8")), "utf-8")
extensions = [
    Extension(
        name,
        [str(LIBRARY / "module.c")],
        define_macros=[("FILL_VARIANT", f"priorbox_fill_{variant.level}"), ("INIT_MODULE", f"PyInit_{variant.module}")],
        py_limited_api=ABI3,
        optional=not REQUIRED,
    )
    for name, variant in VARIANTS.items()
]

setup(
    ext_modules=extensions,
    cmdclass={"build_ext": BuildKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if ABI3 else {},
)
