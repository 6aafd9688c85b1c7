"""A graph as C++: the function `element`, which takes each input's element and sets each output's or term's."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from ..._core.dtypes import BOOL, DType, is_half, kernel_name, part_of
from ..._core.errors import Unsupported
from ..._core.settings import Settings
from ..._graph.loop_graph import LoopGraph
from ..._graph.nodes import AddToOut, Cast, Constant, Folded, Input, Map, Node
from ..._table import OPERATIONS, Operation, row_for
from ..._table.operation import COMPLEXES, REALS
from .. import selection
from . import headers


def type_of(dtype: DType) -> str:
    if not dtype.isnative or not (dtype == BOOL or is_half(dtype) or kernel_name(dtype) in REALS + COMPLEXES):
        raise Unsupported(f"fastmath has no GPU kernels for {dtype}")
    return kernel_name(dtype)


def _row_of(node: Node) -> Operation:
    return node.row if isinstance(node, Map) else row_for(OPERATIONS["add"], kernel_name(node.dtype))


def _unary_call(row: Operation, node: Node, settings: Settings) -> tuple[str, list[str]] | None:
    """The call and the headers that it needs, where a function of one argument does not use its ordinary kernel."""
    dtype, x = node.dtype, f"v{node.operands[0].index}"
    if not selection.rounds_correctly(row, dtype, settings):
        is_of_halves = row.takes_halves and is_half(dtype)
        return (f"evaluate_half<{row.half_kernel}, {type_of(dtype)}>({x})", [*row.headers]) if is_of_halves else None
    if is_half(dtype):
        return f"evaluate_half_in_float64<{row.struct}<f64>, {type_of(dtype)}>({x})", [row.kernel]
    parts = [OPERATIONS[name] for name in row.parts] or [row]
    calls = [f"evaluate<Correct{part.struct}>(F32({x}))" for part in parts]
    call = f"Results<F32, F32>{{{calls[0]}, {{{calls[1]}}}}}" if row.parts else calls[0]
    return call, [f"correct/{part.correct}" for part in parts]


def _argument(node: Node, code: str, element: str) -> str:
    if code == "?":
        return f"Mask<{element}>{{v{node.index} != 0}}"
    if code == "R":
        return f"Lanes<{type_of(node.dtype)}>(v{node.index})"
    if code != "T":
        return f"Resized<{type_of(node.dtype)}, {element}>{{v{node.index}}}"
    return f"Lanes<Stored<{element}>>(v{node.index}{' != 0' * (node.dtype == BOOL)})"


def _call(node: Node, settings: Settings) -> tuple[str, list[str]]:
    """The call, and the headers that it needs."""
    row = _row_of(node)
    if unary := _unary_call(row, node, settings):
        return unary
    dtype = node.element if isinstance(node, Map) else node.dtype
    # Without a kernel of their own, bools are computed as the numbers 0 and 1.
    element = "u8" if dtype == BOOL and "b8" not in row.dtypes else type_of(dtype)
    if element not in row.dtypes:
        raise Unsupported(f"{row.name} has no GPU kernel for {dtype}")
    arguments = [_argument(x, code, element) for x, code in zip(node.operands, row.argument_codes, strict=True)]
    return f"evaluate<{row.struct}<{element}>>({', '.join(arguments)})", [row.kernel]


def _constant(value: bytes, dtype: DType) -> str:
    if dtype.kind == "c":
        part = part_of(dtype)
        return f"{{{_constant(value[: part.itemsize], part)}, {_constant(value[part.itemsize :], part)}}}"
    return f"bit_cast<Stored<{type_of(dtype)}>>(u{8 * dtype.itemsize}({int.from_bytes(value, 'little'):#x}ull))"


def _statements(nodes: list[Node], settings: Settings, terms: Sequence[Node]) -> Iterator[str]:
    """`terms` are those of a fold, which makes nothing of the sign of a NaN."""
    calls: dict[Hashable, str] = {}
    for node in nodes:
        target = type_of(node.dtype)
        if isinstance(node, Constant):
            value = _constant(node.value.tobytes(), node.dtype)
        elif isinstance(node, Cast):
            source, value = type_of(node.operands[0].dtype), f"v{node.operands[0].index}"
            has_sign = node.dtype.kind == node.operands[0].dtype.kind == "f" and node not in terms
            convert = "convert_with_sign" if has_sign else "convert"
            value = value if source == target else f"{convert}<{source}, {target}>({value})"
        else:
            step, position = node.step, node.position
            if step not in calls:
                calls[step] = f"call{node.index}"
                yield f"const auto {calls[step]} = {_call(node, settings)[0]};"
            value = f"element_of(result_at<{position}>({calls[step]})){' != 0' * (node.dtype == BOOL)}"
        yield f"const Stored<{target}> v{node.index} = {value};"


def _steps(graph: LoopGraph) -> list[Node]:
    return [x for x in graph.nodes if not isinstance(x, (Input, Folded))]


def headers_of(graph: LoopGraph, settings: Settings) -> list[str]:
    """Those that its element function and its fold need."""
    needed = {header for x in _steps(graph) if isinstance(x, (Map, AddToOut)) for header in _call(x, settings)[1]}
    return ["elements.hpp", *sorted(needed), *([graph.folding.row.kernel] if graph.folding else [])]


def element_function(graph: LoopGraph, settings: Settings, name: str = "element") -> str:
    """Raises Unsupported if the graph holds a dtype that has no kernels."""
    parameters = [f"Stored<{type_of(x.dtype)}> v{x.index}" for x in graph.inputs]
    parameters += [f"Stored<{type_of(x.dtype)}>& y{index}" for index, x in enumerate(graph.elements)]
    terms = graph.elements if graph.folding else ()
    lines = [
        f"KERNEL void {name}({', '.join(parameters)}) {{",
        *(f"  {statement}" for statement in _statements(_steps(graph), settings, terms)),
        *(f"  y{index} = v{x.index};" for index, x in enumerate(graph.elements)),
        "}",
    ]
    return "\n".join(lines)


def preamble(graph: LoopGraph, settings: Settings) -> str:
    """That of an ElementwiseKernel."""
    function = element_function(graph, settings)
    included = headers.inlined(["indices.hpp", *headers_of(graph, settings)])
    return f"{included}\nnamespace fastmath {{\n{function}\n}}  // namespace fastmath"
