"""Kernels that no test runs compile for a GPU too, to instructions that round as the CPU's do."""

import itertools
import re

import numpy as np
import pytest
from support import COMPLEXES, FLOATS, HALVES, INTEGERS, name_of
from support.nvrtc import faults_in, ptx_of, require_nvrtc, source_of
from support.plans import graph_of_row

from fastmath._backends.cuda.fold_source import Form
from fastmath._backends.cuda.folds import FoldKernels
from fastmath._backends.cuda.kernels import OPTIONS, Kernels, elementwise_kernel
from fastmath._backends.cuda.wide import DENSE, SCALAR, Layout
from fastmath._core.dtypes import BOOL, kernel_name
from fastmath._core.settings import DEFAULTS
from fastmath._graph.folding import Folding
from fastmath._graph.loop_graph import LoopGraph
from fastmath._graph.nodes import Reduce, Scan
from fastmath._table import FOLDS, OPERATIONS, can_round_correctly

pytestmark = pytest.mark.nvrtc
DTYPES = [BOOL, *INTEGERS, *HALVES, *FLOATS]


@pytest.fixture(autouse=True)
def _cupy():
    require_nvrtc()


def kernels_for(row, dtype, adds=False):
    graph = graph_of_row(row, dtype, adds)
    return Kernels(graph, row.public_name), (True,) * row.input_count + (False,) * len(row.parameters)


def wide(kernels, are_arrays):
    return kernels.wide(Layout(tuple(DENSE if is_array else SCALAR for is_array in are_arrays)))


def compiled(kernel, are_arrays, small=True):
    scalars = [f"x{i}" for i, is_array in enumerate(are_arrays) if not is_array]
    return ptx_of(source_of(kernel, scalars, small), kernel.kwargs["options"])


@pytest.mark.parametrize("row", [row for row in OPERATIONS.values() if can_round_correctly(row)], ids=name_of)
def test_a_correctly_rounded_kernel_compiles_and_neither_flushes_nor_contracts(row):
    correct = DEFAULTS.changed({"float32_accuracy": "correct"})
    for dtype in [FLOATS[0], *HALVES * (row.name in ("exp", "sincos"))]:
        kernel = Kernels(graph_of_row(row, dtype), row.public_name, correct).strided((True,), False)
        assert ("evaluate<Correct" if dtype == FLOATS[0] else "= evaluate_half_in_float64") in kernel.preamble
        assert not faults_in(compiled(kernel, (True,))), dtype


def test_precompiling_cupys_headers_changes_no_instruction():
    for name in ("add", "log"):
        kernels, are_arrays = kernels_for(OPERATIONS[name], FLOATS[0])
        source = source_of(wide(kernels, are_arrays))
        assert ptx_of(source, OPTIONS) == ptx_of(source, OPTIONS, precompile=False)


@pytest.mark.parametrize("dtype", [BOOL, INTEGERS[3], *HALVES, *FLOATS], ids=name_of)
def test_the_other_forms_of_a_kernel_compile(dtype):
    kernels, _ = kernels_for(OPERATIONS["multiply"], dtype, adds=True)
    assert not faults_in(compiled(kernels.strided((False, True), True), (False, True), small=False))
    assert not faults_in(compiled(kernels.strided((True, True), False), (True, True)))
    assert not faults_in(compiled(wide(kernels, (True, False)), (True, False), small=False))


def test_every_cast_compiles():
    graph = LoopGraph(DTYPES)
    graph.outputs += dict.fromkeys(itertools.starmap(graph.convert, itertools.product(graph.inputs, DTYPES)))
    graph.outputs += [
        graph.convert(graph.convert(x, a), b) for x in graph.inputs for a, b in (COMPLEXES, COMPLEXES[::-1])
    ]
    graph.outputs += [graph.constant(np.float32(1e-40)), graph.constant(np.complex64(1e-40j))]
    are_arrays = (True,) * len(DTYPES)
    assert not faults_in(compiled(Kernels(graph, "casts").strided(are_arrays, False), are_arrays))


@pytest.mark.parametrize("dtype", [INTEGERS[0], *HALVES, *FLOATS], ids=name_of)
def test_contiguous_arrays_move_sixteen_bytes_at_once(dtype):
    kernels, are_arrays = kernels_for(OPERATIONS["add"], dtype)
    words = compiled(wide(kernels, are_arrays), are_arrays).split()
    moves = [word[:2] for word in words if word.startswith(("ld.global", "st.global")) and _bits_moved(word) == 128]
    assert sorted(moves) == ["ld", "ld", "st"]


def _bits_moved(instruction):
    *_, vector, element = instruction.split(".")
    return int(element[1:]) * (int(vector[1:]) if vector[0] == "v" else 1)


def test_the_check_sees_flushing_and_contraction():
    for dtype, options, fault in (("float32", OPTIONS, "ftz"), ("float64", (), "fma")):
        kernel = elementwise_kernel("plain", [f"{dtype} x"], [f"{dtype} y"], "y = x * x + x", "namespace fastmath {}")
        assert any(fault in instruction for instruction in faults_in(ptx_of(source_of(kernel), options)))


def test_all_the_headers_compile_together_as_a_fused_kernel_needs():
    graph = LoopGraph([FLOATS[0]])
    for row in OPERATIONS.values():
        if "f32" in row.dtypes and set(row.codes) == {"T"}:
            arguments = [graph.nodes[-1]] * len(row.argument_codes)
            graph.apply(row, arguments, [FLOATS[0]] * (len(arguments) + row.result_count))
    graph.outputs.append(graph.nodes[-1])
    assert not faults_in(compiled(Kernels(graph, "fused").strided((True,), False), (True,)))


def checked_ptx(kernel):
    ptx = ptx_of(kernel.code, kernel.options, precompile=False)
    assert not faults_in(ptx)
    return ptx


@pytest.mark.many_kernels
@pytest.mark.parametrize("row", FOLDS.values(), ids=name_of)
def test_every_fold_compiles_and_neither_flushes_nor_contracts(row):
    by_name = {kernel_name(dtype): dtype for dtype in DTYPES}
    loops = [[by_name[name] for name in each.split()] for each in row.dtypes if "long_double" not in each]
    assert loops
    for terms in loops:
        # Its first term is computed from an array and a scalar.
        graph = LoopGraph([terms[0], *terms])
        computed = graph.apply(OPERATIONS["multiply"], graph.inputs[:2], [terms[0]] * 3)
        graph.fold(Scan if row.scans else Reduce, Folding(row), [*computed, *graph.inputs[2:]])
        kernels, accesses = (
            FoldKernels(graph),
            ("scalar", *["packed"] * len(terms), *["strided"] * len(row.result_codes)),
        )
        form = Form(accesses, width=16 // max(term.itemsize for term in terms))
        if row.result_codes:
            steps = ["merge_parts", *["scan_states", "scan_parts", "scan_short_rows"] * row.scans]
            if kernels.exact_state_size:
                steps += ["reduce_exactly", *["sum_parts_exactly", "scan_exactly"] * row.scans]
            for step in steps:
                checked_ptx(kernels.step(step, form))
            ptx = checked_ptx(kernels.step("fold_parts", form))
        else:
            ptx = checked_ptx(kernels.tally(form))
            assert "atom.global.add" in ptx
            assert ("atom.shared.add.u32" in ptx) == ("bar.sync" in ptx) == (row.name == "count")
        assert re.search(r"ld\.global(\.nc)?\.v[24]", ptx)
