"""The C++ that turns the operation table into loops, and the flags for each instruction set.

The build uses this, and so do the tests that compile the kernels for other CPUs.
"""

from __future__ import annotations

import importlib.util
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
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
    *itertools.product([*_INTEGERS, "f32", "f64"], ["b8"]),
    *[pair for other in ("f64", "f16", "bf16") for pair in itertools.permutations(("f32", other))],
    *itertools.product(["f32", "f64", "c64", "c128"], ["c64", "c128"]),
]


def flags(isa: str, is_gcc: bool, source: str, debug: bool = False) -> list[str]:
    # Casts are left to the compiler's vectoriser. Kernels are vectors already.
    level = ["-O3"] if Path(source).stem == "casts" else ["-O2"]
    # The tallies weave scalar work between their vectors, and scheduling would pull the two apart.
    scheduling = [] if Path(source).stem == "tallies" else _GCC_SCHEDULING
    if isa == "emulated64":  # only tests run it, and this level compiles soonest
        level, scheduling = ["-O1"], []
    if debug:
        level, scheduling = [*DEBUG_FLAGS, *_CHEAP_SANITIZERS], []
    # With AVX-512's 32 registers, this model of their pressure gives code that is up to a tenth faster.
    if scheduling and isa == "avx512":
        scheduling = [*scheduling, "--param=sched-pressure-algorithm=2"]
    for_gcc = [*scheduling, "-Wno-maybe-uninitialized", "-Wno-uninitialized"] if is_gcc else []
    defines = ["-DFASTMATH_KERNEL_LIBRARY", f"-DFASTMATH_ISA_{isa.upper()}"]
    return [*COMMON_FLAGS, *level, *_ISA_FLAGS[isa], *for_gcc, *defines]


def _table() -> Any:
    """Loaded by path, because the package cannot be imported before it is built."""
    spec = importlib.util.spec_from_file_location("fastmath_table", PACKAGE / "_table" / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    table = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(table)
    return table


def _family_source(rows: list[Any]) -> Iterator[str]:
    yield '#include "_backends/simd/half_loops.hpp"'
    yield from (f'#include "_kernels/{header}"' for header in sorted({x for row in rows for x in row.headers}))
    yield "using namespace fastmath;"
    for row in rows:
        for element in row.dtypes:
            loops = f"Loops<{row.struct}<{element}>, {str(row.cost == 1).lower()}>"
            yield f"FASTMATH_LOOP({row.name}_{element}, {loops}::run)"
            if row.mkl:
                yield f"FASTMATH_MKL_LOOP({row.name}_{element}_screen, {loops}::screen)"
                yield f"FASTMATH_MKL_LOOP({row.name}_{element}_mend, {loops}::mend)"
        for half in ("f16", "bf16") * row.has_half_loops:
            yield f"FASTMATH_LOOP({row.name}_{half}, HalfLoop<{row.half_kernel}, {half}>::run)"


def _correct_source(rows: list[Any]) -> Iterator[str]:
    yield '#include "_backends/simd/loops.hpp"'
    yield from (f'#include "_kernels/correct/{header}"' for header in sorted({row.correct for row in rows}))
    yield "using namespace fastmath;"
    yield from (f"FASTMATH_LOOP({row.name}_f32_correct, Loops<Correct{row.struct}>::run)" for row in rows)


def _casts_source() -> Iterator[str]:
    yield '#include "_backends/simd/casts.hpp"'
    yield "using namespace fastmath;"
    yield from (f"FASTMATH_LOOP(cast_{a}_{b}, cast<{a}, {b}>)" for a, b in _CASTS if a != b)
    yield "FASTMATH_LOOP(narrow_to_odd, narrow_to_odd)"


def _folds_source(name: str, rows: list[Any]) -> Iterator[str]:
    # A tally's kernel is the GPU's. The CPU has loops of its own, and fits their parameters.
    headers = ["_backends/simd/calibration.hpp", "_backends/simd/tallies.hpp"]
    headers = headers if name == "tallies" else ["_backends/simd/folds.hpp", f"_kernels/{rows[0].kernel}"]
    yield from (f'#include "{header}"' for header in headers)
    yield "using namespace fastmath;"
    for row in rows:
        for elements in map(str.split, row.dtypes):
            symbol, kernel = "_".join([row.name, *elements]), f"{row.struct}<{', '.join(elements)}>"
            yield f"FASTMATH_FOLD(reduce_{symbol}, false, {kernel})"
            yield from [f"FASTMATH_FOLD(scan_{symbol}, true, {kernel})"] * row.scans
            yield from [f"FASTMATH_CALIBRATION({elements[0]})"] * (row.name == "count")


def _grouped(rows: Iterable[Any], name_of: Callable[[Path], str]) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for row in rows:
        groups.setdefault(name_of(Path(row.kernel)), []).append(row)
    return groups


def write_sources(folder: Path) -> list[Path]:
    """One file for each family of kernels, and each header of folds. A file that would not change is left alone."""
    table = _table()
    families = _grouped(table.KERNELS, lambda header: header.parent.name)
    folds = _grouped(table.FOLDS.values(), lambda header: header.stem)
    sources = {name: _family_source(rows) for name, rows in families.items()}
    sources |= {name: _folds_source(name, rows) for name, rows in folds.items()}
    sources["correct"] = _correct_source([row for row in table.KERNELS if row.correct])
    sources["casts"] = _casts_source()
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, lines in sources.items():
        path, text = folder / f"{name}.cpp", "\n".join(lines) + "\n"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
        paths.append(path)
    return paths
