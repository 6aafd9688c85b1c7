"""Every kernel compiles for a GPU, to instructions that round as the CPU's do."""

import itertools

import numpy as np
import pytest
from support import FLOATS, HALVES, INTEGERS, name_of
from support.nvrtc import faults_in, ptx_of, require_nvrtc, source_of

from fastmath._backends.cuda.folds import SCALARS, Folder
from fastmath._backends.cuda.kernels import OPTIONS, Kernels, elementwise_kernel
from fastmath._dtypes import BOOL, computed_in, kernel_name
from fastmath._graph import Graph
from fastmath._table import OPERATIONS
from fastmath._wrapper.planning import build_graph

pytestmark = pytest.mark.nvrtc
DTYPES = [BOOL, *INTEGERS, *HALVES, *FLOATS]


@pytest.fixture(autouse=True)
def _cupy():
    require_nvrtc()


def kernels_for(row, dtype, adds=False):
    loop = [dtype if code == "T" else BOOL for code in row.codes]
    kinds = loop[:-1] + [float] * len(row.parameters)
    graph = build_graph(row, kinds, loop, loop[-1], loop[-1] if adds else None)
    return Kernels(graph, row.public_name, adds), (True,) * row.input_count + (False,) * len(row.parameters)


def compiled(kernel, are_arrays, small=True):
    scalars = ["count", *(f"x{i}" for i, is_array in enumerate(are_arrays) if not is_array)]
    return ptx_of(source_of(kernel, scalars, small), kernel.kwargs["options"])


@pytest.mark.parametrize("row", OPERATIONS.values(), ids=name_of)
def test_every_dtype_compiles_and_neither_flushes_nor_contracts(row):
    dtypes = [dtype for dtype in DTYPES if kernel_name(computed_in(dtype)).replace("b8", "u8") in row.dtypes]
    if row.public_name == "round":
        dtypes = [dtype for dtype in dtypes if dtype != BOOL]  # which `round` turns into float16 first
    assert dtypes
    for dtype in dtypes:
        kernels, are_arrays = kernels_for(row, dtype)
        assert not faults_in(compiled(kernels.wide(are_arrays)[0], are_arrays)), dtype


def test_precompiling_cupys_headers_changes_no_instruction():
    for name in ("add", "log"):
        kernels, are_arrays = kernels_for(OPERATIONS[name], FLOATS[0])
        source = source_of(kernels.wide(are_arrays)[0], ["count"])
        assert ptx_of(source, OPTIONS) == ptx_of(source, OPTIONS, precompile=False)


@pytest.mark.parametrize("dtype", [BOOL, INTEGERS[3], *HALVES, *FLOATS], ids=name_of)
def test_the_other_forms_of_a_kernel_compile(dtype):
    kernels, _ = kernels_for(OPERATIONS["multiply"], dtype, adds=True)
    assert not faults_in(compiled(kernels.strided((False, True), True), (False, True), small=False))
    assert not faults_in(compiled(kernels.strided((True, True), False), (True, True)))
    assert not faults_in(compiled(kernels.wide((True, False))[0], (True, False), small=False))


def test_every_cast_compiles():
    graph = Graph(DTYPES)
    graph.outputs += {graph.cast(source, target) for source, target in itertools.product(range(len(DTYPES)), DTYPES)}
    graph.outputs.append(graph.constant(np.array(1e-40, np.float32)))
    are_arrays = (True,) * len(DTYPES)
    assert not faults_in(compiled(Kernels(graph, "casts", False).strided(are_arrays, False), are_arrays))


@pytest.mark.parametrize("dtype", [INTEGERS[0], *HALVES, *FLOATS], ids=name_of)
def test_contiguous_arrays_move_sixteen_bytes_at_once(dtype):
    kernels, are_arrays = kernels_for(OPERATIONS["add"], dtype)
    words = compiled(kernels.wide(are_arrays)[0], are_arrays).split()
    wide = [word[:2] for word in words if word.startswith(("ld.global", "st.global")) and _bits_moved(word) == 128]
    assert sorted(wide) == ["ld", "ld", "st"]


def _bits_moved(instruction):
    *_, vector, element = instruction.split(".")
    return int(element[1:]) * (int(vector[1:]) if vector[0] == "v" else 1)


def test_the_check_sees_flushing_and_contraction():
    for dtype, options, fault in (("float32", OPTIONS, "ftz"), ("float64", (), "fma")):
        kernel = elementwise_kernel("plain", [f"{dtype} x"], [f"{dtype} y"], "y = x * x + x", "namespace fastmath {}")
        assert any(fault in instruction for instruction in faults_in(ptx_of(source_of(kernel), options)))


def test_all_the_headers_compile_together_as_a_fused_kernel_needs():
    graph = Graph([FLOATS[0]])
    for row in OPERATIONS.values():
        if "f32" in row.dtypes and set(row.codes) == {"T"}:
            arguments = [len(graph.nodes) - 1] * (row.input_count + len(row.parameters))
            graph.apply(row, arguments, [FLOATS[0]] * (len(arguments) + 1))
    graph.outputs.append(len(graph.nodes) - 1)
    assert not faults_in(compiled(Kernels(graph, "fused", False).strided((True,), False), (True,)))


@pytest.mark.parametrize("name", ["sum", "min", "max"])
@pytest.mark.parametrize("dtype", [INTEGERS[3], INTEGERS[7], *FLOATS], ids=name_of)
def test_reductions_compile(name, dtype):
    folder = Folder(kernels_for(OPERATIONS["multiply"], dtype)[0].graph, name, (True, False))
    sizes = [declaration.split()[1] for declaration in SCALARS]
    for kernel, scalars in ((folder.first_round, [*sizes, "x1"]), (folder.later_round, sizes)):
        assert not faults_in(ptx_of(source_of(kernel, scalars), OPTIONS))
