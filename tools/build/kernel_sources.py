"""The C++ that turns the operation table into loops, and the flags for each instruction set.

The build uses this, and so do the tests that compile the kernels for other CPUs.
"""

from __future__ import annotations

import importlib.util
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[2] / "fastmath"

# Contraction would fuse different operations on different CPUs. Without errno, sqrt is one instruction.
COMMON_FLAGS = ["-std=c++17", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden", "-g0"]

DEBUG_FLAGS = ["-O1", "-g1"]

_AVX2 = ["-mavx2", "-mfma", "-mf16c"]
_ISA_FLAGS = {
    "avx512": [*_AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"],
    "avx2": _AVX2,
    "neon": [],
    "scalar": [],
    "emulated64": [*_AVX2, "-Wno-psabi"],
}

# Interleaves the vectors that a loop works on at once. Clang does that unasked.
_GCC_SCHEDULING = ["-fschedule-insns", "-fsched-pressure"]

# Under a sanitizer, these checks put every lane in memory, and a kernel takes ten times as long to compile.
_CHEAP_SANITIZERS = ["-fno-sanitize=null,object-size,pointer-overflow", "-fno-sanitize-address-use-after-scope"]

_INTEGERS = [f"{kind}{bits}" for kind in "iu" for bits in (8, 16, 32, 64)]
_CASTS = [
    *itertools.product(["b8", *_INTEGERS], [*_INTEGERS, "f32", "f64"]),
    *[pair for other in ("f64", "f16", "bf16") for pair in itertools.permutations(("f32", other))],
]


def flags(isa: str, is_gcc: bool, source: str, debug: bool = False) -> list[str]:
    # Casts and folds are left to the compiler's vectoriser. Kernels are vectors already.
    level = ["-O3"] if Path(source).stem in ("casts", "folds") else ["-O2"]
    # The histograms weave scalar work between their vectors, and scheduling would pull the two apart.
    scheduling = [] if Path(source).stem == "histograms" else _GCC_SCHEDULING
    if debug:
        level, scheduling = [*DEBUG_FLAGS, *_CHEAP_SANITIZERS], []
    # With AVX-512's 32 registers, this model of their pressure gives code that is up to a tenth faster.
    if scheduling and isa == "avx512":
        scheduling = [*scheduling, "--param=sched-pressure-algorithm=2"]
    for_gcc = [*scheduling, "-Wno-maybe-uninitialized", "-Wno-uninitialized"] if is_gcc else []
    defines = ["-DFASTMATH_KERNEL_LIBRARY", f"-DFASTMATH_ISA_{isa.upper()}"]
    return [*COMMON_FLAGS, *level, *_ISA_FLAGS[isa], *for_gcc, *defines]


def _operations() -> list[Any]:
    """Loaded by path, because the package cannot be imported before it is built."""
    spec = importlib.util.spec_from_file_location("fastmath_table", PACKAGE / "_table" / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    table = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(table)
    return list(table.OPERATIONS.values())


def _family_source(rows: list[Any]) -> Iterator[str]:
    yield '#include "_backends/simd/loops.hpp"'
    yield from (f'#include "_kernels/{header}"' for header in sorted({row.kernel for row in rows}))
    yield "using namespace fastmath;"
    for row in rows:
        for element in row.dtypes:
            loops = f"Loops<{row.struct}<{element}>>"
            yield f"FASTMATH_LOOP({row.name}_{element}, {loops}::run)"
            if row.mkl:
                yield f"FASTMATH_MKL_LOOP({row.name}_{element}_screen, {loops}::screen)"
                yield f"FASTMATH_MKL_LOOP({row.name}_{element}_mend, {loops}::mend)"


def _casts_source() -> Iterator[str]:
    yield '#include "_backends/simd/casts.hpp"'
    yield "using namespace fastmath;"
    yield from (f"FASTMATH_LOOP(cast_{a}_{b}, cast<{a}, {b}>)" for a, b in _CASTS if a != b)


def _folds_source() -> Iterator[str]:
    yield '#include "_backends/simd/folds.hpp"'
    yield "using namespace fastmath;"
    for name, element in itertools.product(("sum", "min", "max"), ("f32", "f64", "i64", "u64")):
        yield f"FASTMATH_FOLD(fold_{name}_{element}, {name.capitalize()}Of<{element}>)"


def _histograms_source() -> Iterator[str]:
    yield from (f'#include "_backends/simd/{name}.hpp"' for name in ("calibration", "extremes", "loops", "tallies"))
    yield "using namespace fastmath;"
    for magnitudes, finite_only in itertools.product((0, 1), repeat=2):
        variant, options = "_magnitudes" * magnitudes + "_finite" * finite_only, f"{magnitudes}, {finite_only}"
        yield f"FASTMATH_LOOP(range_long_double{variant}, find_long_range<{options}>)"
        for element in ("f32", "f64", *([] if finite_only else _INTEGERS)):
            yield f"FASTMATH_LOOP(range_{element}{variant}, find_range<{element}, {options}>)"
    for element in ("f32", "f64", "long_double", "i64", "u64"):
        yield f"FASTMATH_CALIBRATION({element})"
        yield f"FASTMATH_LOOP(count_{element}, count_values<{element}>)"
        for weight in ("u64", "f64", "long_double"):
            yield f"FASTMATH_LOOP(weigh_{element}_{weight}, add_weights<{element}, {weight}>)"


def write_sources(folder: Path) -> list[Path]:
    """One file for each family of kernels. A file that would not change is left alone."""
    families: dict[str, list[Any]] = {}
    for row in _operations():
        families.setdefault(row.kernel.partition("/")[0], []).append(row)
    sources = {name: _family_source(rows) for name, rows in families.items()}
    sources |= {"casts": _casts_source(), "folds": _folds_source(), "histograms": _histograms_source()}
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, lines in sources.items():
        path, text = folder / f"{name}.cpp", "\n".join(lines) + "\n"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
        paths.append(path)
    return paths
