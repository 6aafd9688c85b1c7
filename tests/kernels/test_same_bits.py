"""Every kernel gives the same bits and errors on every instruction set, those that this CPU lacks included."""

import functools
import io
import platform
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import (
    COMPLEXES,
    FLOATS,
    HALVES,
    INTEGERS,
    assert_same_bits,
    errors_raised,
    every_half,
    hardest_to_round,
    kernel_operands,
    name_of,
    require_program,
)
from support.plans import engines_of, graph_of_cast, graph_of_row, runner_of

import fastmath as fm
from fastmath._backends import simd
from fastmath._core.dtypes import BOOL, kernel_name
from fastmath._functions.ufunc import UFUNCS
from fastmath._graph.loop_graph import kernel_row
from fastmath._table import FOLDS, OPERATIONS
from fastmath._table import KERNELS as ROWS
from tools.accuracy.samples import aimed_inputs
from tools.build import kernel_sources

COUNT = 12_000
ERROR_NAMES = ("divide by zero", "overflow", "underflow", "invalid value")
KERNELS = [
    (row, dtype)
    for row in ROWS
    for dtype in [BOOL, *INTEGERS, *HALVES, *FLOATS, *COMPLEXES]
    if kernel_name(dtype) in row.dtypes
]


def run_kernel(row, dtype, operands, isa):
    """The kernel alone, without the checks that its function makes first."""
    graph = graph_of_row(row, dtype)
    assert engines_of(graph, "simd", isa) == [("simd", isa)]
    return errors_raised(lambda: runner_of(graph, "simd", isa)(*operands))


@pytest.mark.parametrize(("row", "dtype"), KERNELS, ids=name_of)
def test_this_cpus_instruction_sets_agree_with_the_scalar_form(row, dtype):
    operands = kernel_operands(row, dtype, COUNT)
    expected, expected_errors = run_kernel(row, dtype, operands, "scalar")
    for isa in simd.available()[:-1]:
        results, errors = run_kernel(row, dtype, operands, isa)
        for pair in zip(results, expected, strict=True):
            assert_same_bits(*pair)
        assert errors == expected_errors


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
@pytest.mark.parametrize("isa", simd.available())
def test_halves_convert_as_numpy_does(isa, dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        wide = every.astype(np.float32)
        between = wide[:-1] / 2 + wide[1:] / 2
        near = np.concatenate([wide, between, np.nextafter(between, 0), np.nextafter(between, np.inf), [65520, 1e38]])
        for source, target in ((every, wide.dtype), (near.astype(np.float32), dtype)):
            plan = runner_of(graph_of_cast(source.dtype, target), "simd", isa)
            assert_same_bits(plan(source)[0], source.astype(target))


def build(folder, compiler, isa, without=()):
    """The kernel library and the program that runs it."""
    # With no absolute path in a command, ccache serves it in any clone.
    (folder / "fastmath").symlink_to(kernel_sources.PACKAGE)
    is_gcc = "clang" not in subprocess.check_output([compiler, "--version"], text=True)

    def compile_one(source):
        flags = kernel_sources.flags(isa, is_gcc, str(source))
        command = [compiler, *flags, "-fPIC", "-Ifastmath", "-c", source.name, "-o", f"{source.stem}.o"]
        subprocess.run(command, cwd=folder, check=True)
        return source.with_suffix(".o")

    sources = [source for source in kernel_sources.write_sources(folder) if source.stem not in without]
    with ThreadPoolExecutor(4) as pool:
        objects = list(pool.map(compile_one, sources))
    runner, library = folder / "run_loops", folder / "loops.so"
    subprocess.run([compiler, "-shared", *objects, "-o", library], check=True)
    source = Path(__file__).with_name("run_loops.cpp")
    subprocess.run([compiler, "-std=c++17", f"-I{kernel_sources.PACKAGE}", source, "-ldl", "-o", runner], check=True)
    return [runner, library]


def assert_library_agrees(command):
    cases = {}
    for row, dtype in KERNELS:
        operands = kernel_operands(row, dtype, COUNT)
        if (row.name, dtype.kind) == ("power", "c"):  # the other exponents are NumPy's, and not the library's
            operands[1] = np.rint(np.clip(np.nan_to_num(operands[1].real), -99, 99)).astype(dtype)
        symbol = f"{kernel_row(row, dtype).name}_{kernel_name(dtype)}"
        cases[symbol] = (operands, *run_kernel(row, dtype, operands, simd.available()[0]))
    for row in OPERATIONS.values():
        for dtype in HALVES * row.has_half_loops:
            operands = [every_half(dtype)[::3]]
            cases[f"{row.name}_{kernel_name(dtype)}"] = (operands, *run_kernel(row, dtype, operands, "scalar"))
        if row.correct:
            x = np.concatenate([hardest_to_round(row), *kernel_operands(row, FLOATS[0], COUNT)])
            with fm.options(float32_accuracy="correct"):
                y, errors = errors_raised(functools.partial(UFUNCS[row.name], x))
            cases[f"{row.name}_f32_correct"] = ([x], [y], errors)
    for dtype in HALVES:
        wide = aimed_inputs(OPERATIONS["log"], np.float32, COUNT)[0]
        with np.errstate(all="ignore"):
            narrow = wide.astype(dtype)
        cases[f"cast_f32_{kernel_name(dtype)}"] = ([wide], [narrow], None)
        cases[f"cast_{kernel_name(dtype)}_f32"] = ([narrow], [narrow.astype(np.float32)], set())

    requests = b"".join(
        f"fastmath_{symbol} {operands[0].size} {len(expected)} ".encode()
        + f"{' '.join(str(x.itemsize) for x in (*expected, *operands))}\n".encode()
        + b"".join(x.tobytes() for x in operands)
        for symbol, (operands, expected, _) in cases.items()
    )
    answers = io.BytesIO(subprocess.run(command, input=requests, stdout=subprocess.PIPE, check=True).stdout)
    for symbol, (_, expected, expected_errors) in cases.items():
        print(symbol)  # pytest shows it on a failure
        for y in expected:
            assert_same_bits(np.frombuffer(answers.read(y.nbytes), y.dtype), y)
        bits = answers.read(1)[0]
        assert expected_errors in (None, {name for i, name in enumerate(ERROR_NAMES) if bits >> i & 1})


@pytest.mark.cross
@pytest.mark.skipif(platform.machine() != "x86_64", reason="cross-compiles from x86-64")
def test_neon_under_qemu_agrees(tmp_path):
    qemu = [require_program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    assert_library_agrees(qemu + build(tmp_path, require_program("aarch64-linux-gnu-g++"), "neon"))


@pytest.mark.cross
@pytest.mark.skipif(simd.available()[0] != "avx2", reason="stands in for AVX-512 on a CPU that has only AVX2")
def test_64_byte_vectors_built_for_avx2_agree(tmp_path):
    # No case runs a fold, and GCC 12 crashes on some of them when a vector is wider than the CPU's.
    folds = {Path(row.kernel).stem for row in FOLDS.values()}
    assert_library_agrees(build(tmp_path, require_program("g++"), "emulated64", without=folds))
