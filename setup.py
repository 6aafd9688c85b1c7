"""Builds the Cython modules, and the kernels once for each instruction set. The metadata is in pyproject.toml."""

import copy
import functools
import os
import runpy
import shlex
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

kernels = runpy.run_path("tools/build/kernel_sources.py")

KERNEL_LIBRARY = "fastmath._backends.simd.loops_"

# pip builds against a NumPy in a new temporary folder each time. With a copy at a fixed path, ccache can help.
NUMPY_HEADERS = "build/numpy_headers"
shutil.rmtree(NUMPY_HEADERS, ignore_errors=True)
shutil.copytree(np.get_include(), NUMPY_HEADERS)


def instruction_sets() -> list[str]:
    target = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
    if "x86_64" in target:
        return ["avx512", "avx2", "scalar"]
    return ["neon", "scalar"] if "aarch64" in target or "arm64" in target else ["scalar"]


def kernel_library(isa: str) -> Extension:
    # A library each, so that the linker can never pick one instruction set's copy of a function for another.
    sources = ["fastmath/_backends/simd/cpu.cpp"] if isa == "scalar" else []
    return Extension(KERNEL_LIBRARY + isa, sources, include_dirs=["fastmath"], language="c++")


def cython_module(source: Path) -> Extension:
    runtime = sorted(Path("fastmath/_runtime").glob("*.cpp")) if source.stem == "fastmath_core" else []
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(path) for path in (source, *runtime)],
        include_dirs=["fastmath", NUMPY_HEADERS],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"), ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION")],
        extra_compile_args=[*kernels["COMMON_FLAGS"], "-O3", "-pthread"],
        extra_link_args=["-pthread"],
        language="c++",
    )


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, runpy.run_path("fastmath/_executor/quota.py")["cpu_quota"]() or cpus)


class BuildExtensions(build_ext):
    user_options = [  # noqa: RUF012
        *build_ext.user_options,
        ("skip-kernels", None, "build only the Cython modules and the executor"),
    ]
    boolean_options = [*build_ext.boolean_options, "skip-kernels"]  # noqa: RUF012

    def initialize_options(self) -> None:
        super().initialize_options()
        self.skip_kernels = False

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or usable_cpus()
        if self.skip_kernels:
            self.extensions = [each for each in self.extensions if not each.name.startswith(KERNEL_LIBRARY)]

    def build_extensions(self) -> None:
        version = subprocess.run([self.compiler.compiler_cxx[0], "--version"], capture_output=True, text=True).stdout
        self.is_gcc = "clang" not in version
        self.generated = kernels["write_sources"](Path("build", "kernels"))
        self.identity = [
            version,
            *self.compiler.compiler_so,
            *getattr(self.compiler, "compiler_so_cxx", ()),
            np.__version__,
        ]
        # The modules are built side by side, and share these threads for their sources.
        with ThreadPoolExecutor(self.parallel) as self.compilers:
            super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        """setuptools only links, since it would compile every source again for any change."""
        if extension.name.startswith(KERNEL_LIBRARY):
            isa = extension.name.removeprefix(KERNEL_LIBRARY)
            flags = {str(x): kernels["flags"](isa, self.is_gcc, str(x), bool(self.debug)) for x in self.generated}
            flags |= dict.fromkeys(extension.sources, kernels["COMMON_FLAGS"])
        else:
            debugging = kernels["DEBUG_FLAGS"] if self.debug else []
            flags = dict.fromkeys(extension.sources, extension.extra_compile_args + debugging)
        linked = copy.copy(extension)
        objects = list(self.compilers.map(functools.partial(self.object_of, extension), flags, flags.values()))
        linked.sources, linked.extra_objects, linked.depends = [], objects, objects
        super().build_extension(linked)

    def object_of(self, extension: Extension, source: str, flags: list[str]) -> str:
        """Compiles it if the command has changed, or a file that the compiler read the last time."""
        folder = os.path.join(self.build_temp, extension.name)
        (name,) = self.compiler.object_filenames([source], output_dir=folder)
        rule, command = Path(name).with_suffix(".d"), Path(name).with_suffix(".command")
        spelt = repr([self.identity, flags, extension.define_macros])
        is_built = not self.force and command.exists() and command.read_text() == spelt
        read = shlex.split(rule.read_text().replace("\\\n", " "))[1:] if is_built else []
        if not is_built or newer_group(read, name, missing="newer"):
            command.unlink(missing_ok=True)
            self.compiler.compile(
                [source], folder, extension.define_macros, extension.include_dirs, extra_postargs=[*flags, "-MMD"]
            )
            command.write_text(spelt)
        return name


modules = cythonize(
    [cython_module(source) for source in sorted(Path("fastmath").rglob("*.pyx"))],
    build_dir="build/cython",
    compiler_directives={
        "language_level": 3,
        "boundscheck": False,
        "wraparound": False,
        "initializedcheck": False,
        "cdivision": True,
        "auto_pickle": False,
    },
)
setup(ext_modules=[*map(kernel_library, instruction_sets()), *modules], cmdclass={"build_ext": BuildExtensions})
