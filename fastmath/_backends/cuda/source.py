"""A graph as C++: the function `element`, which takes each input's element and sets each output's."""

from __future__ import annotations

from ..._dtypes import BOOL, DType, is_half, kernel_name
from ..._graph import Graph, Node
from ..._table import OPERATIONS, Operation
from ..._table.operation import REALS
from .. import Unsupported
from . import headers


def type_of(dtype: DType) -> str:
    if not dtype.isnative or not (dtype == BOOL or is_half(dtype) or kernel_name(dtype) in REALS):
        raise Unsupported(f"fastmath has no GPU kernels for {dtype}")
    return kernel_name(dtype)


def _operation_of(node: Node) -> Operation | None:
    return OPERATIONS["add"] if node.kind == "accumulate" else node.operation


def _call(operation: Operation, node: Node, dtype: DType) -> str:
    # Bools are computed as the numbers 0 and 1.
    element = "u8" if dtype == BOOL else type_of(dtype)
    if element not in operation.dtypes:
        raise Unsupported(f"{operation.name} has no GPU kernel for {dtype}")
    codes = operation.codes[:-1] + "T" * len(operation.parameters)
    arguments = [
        f"Mask<{element}>{{v{value} != 0}}"
        if code == "?"
        else f"Lanes<Stored<{element}>>(v{value}{' != 0' * (dtype == BOOL)})"
        for value, code in zip(node.arguments, codes, strict=True)
    ]
    call = f"element_of(evaluate<{operation.struct}<{element}>>({', '.join(arguments)}))"
    return f"{call} != 0" if node.dtype == BOOL else call


def _expression(graph: Graph, node: Node) -> str:
    if node.kind == "constant":
        unsigned = f"u{8 * node.dtype.itemsize}({int.from_bytes(node.value, 'little'):#x}ull)"
        return f"bit_cast<Stored<{type_of(node.dtype)}>>({unsigned})"
    operation, first = _operation_of(node), node.arguments[0]
    if operation is None:
        return f"convert<{type_of(graph.dtype(first))}, {type_of(node.dtype)}>(v{first})"
    return _call(operation, node, graph.dtype(node.arguments[operation.codes.index("T")]))


def preamble(graph: Graph, *more_headers: str) -> str:
    """Raises Unsupported if the graph holds a dtype that has no kernels."""
    declared = [f"Stored<{type_of(node.dtype)}> v{index}" for index, node in enumerate(graph.nodes)]
    results = [f"Stored<{type_of(graph.dtype(value))}>& y{index}" for index, value in enumerate(graph.outputs)]
    steps = list(zip(declared, graph.nodes, strict=True))[graph.input_count :]
    needed = {operation.kernel for node in graph.nodes if (operation := _operation_of(node))}
    lines = [
        headers.inlined(["elements.hpp", *sorted(needed), *more_headers]),
        "namespace fastmath {",
        f"KERNEL void element({', '.join(declared[: graph.input_count] + results)}) {{",
        *(f"  const {variable} = {_expression(graph, node)};" for variable, node in steps),
        *(f"  y{index} = v{value};" for index, value in enumerate(graph.outputs)),
        "}",
        "}  // namespace fastmath",
    ]
    return "\n".join(lines)
