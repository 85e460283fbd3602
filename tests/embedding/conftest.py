import ctypes
import shutil
import subprocess
import sys
import sysconfig

import pytest
from library import PATH

import priorbox

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


@pytest.fixture(scope="session")
def compile_library(tmp_path_factory):
    """Builds a C99 or C++17 source into a shared library, with no warnings allowed unless told otherwise."""
    if sys.platform == "win32" or not shutil.which("cc") or not shutil.which("c++"):
        pytest.skip("needs cc and c++")

    def build(source, *flags, strict=True, linked=False):
        library = tmp_path_factory.mktemp("built") / f"{source.stem}.so"
        compiler = ["cc", "-std=c99"] if source.suffix == ".c" else ["c++", "-std=c++17"]
        flags += ("-I", priorbox.get_include(), "-isystem", sysconfig.get_path("include"), "-shared", "-fPIC")
        flags += ("-undefined", "dynamic_lookup") if sys.platform == "darwin" else ()
        linking = [PATH, f"-Wl,-rpath,{PATH.parent}"] * linked
        subprocess.run([*compiler, *STRICT * strict, *flags, source, *linking, "-o", library], check=True)
        return library

    return build


@pytest.fixture(scope="session")
def described(compile_library, tmp_path_factory):
    def build(priors, export=None, suffix=".c"):
        source = tmp_path_factory.mktemp("described") / f"model{suffix}"
        priorbox.export_header(priors, source.with_suffix(".h"), name="m", export=export)
        source.write_text('#include "model.h"\nextern const void *address;\nconst void *address = &m;\n')
        return ctypes.c_void_p.in_dll(ctypes.CDLL(compile_library(source)), "address")

    return build
