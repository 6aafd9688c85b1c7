"""What a call computes for each element. The executor and the GPU both run it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ._dtypes import BOOL, FLOAT32, UINT8, DType, computed_in, is_half, kernel_name, native
from ._table import Operation

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Node(NamedTuple):
    """A value. `arguments` are the indices of earlier nodes."""

    kind: Literal["input", "constant", "swap", "cast", "apply", "accumulate"]
    dtype: DType
    arguments: tuple[int, ...] = ()
    operation: Operation | None = None
    #: A constant's bytes.
    value: bytes = b""


class Graph:
    """Nodes in the order of their evaluation. Equal nodes are made once."""

    def __init__(self, input_dtypes: Sequence[DType]) -> None:
        self.nodes = [Node("input", dtype) for dtype in input_dtypes]
        self.input_count = len(self.nodes)
        self.outputs: list[int] = []
        self._indices: dict[Node, int] = {}

    def _add(self, node: Node) -> int:
        if node not in self._indices:
            self._indices[node] = len(self.nodes)
            self.nodes.append(node)
        return self._indices[node]

    def dtype(self, value: int) -> DType:
        return self.nodes[value].dtype

    def loop_dtype(self, node: Node) -> DType:
        """The T of an operation's signature."""
        assert node.operation is not None
        return self.dtype(node.arguments[node.operation.signature.index("T")])

    def before_casts(self, value: int) -> int:
        node = self.nodes[value]
        return self.before_casts(node.arguments[0]) if node.kind in ("cast", "swap") else value

    def constant(self, value: NDArray[Any]) -> int:
        return self._add(Node("constant", value.dtype, value=value.tobytes()))

    def cast(self, value: int, dtype: DType) -> int:
        source = self.dtype(value)
        if source == dtype:
            return value
        if not source.isnative:
            return self.cast(self._add(Node("swap", native(source), (value,))), dtype)
        if not dtype.isnative:
            return self._add(Node("swap", dtype, (self.cast(value, native(dtype)),)))
        # NumPy rounds float64 to float16 once. Every other cast of a half passes through float32.
        rounds_once = (kernel_name(source), kernel_name(dtype)) == ("f64", "f16")
        if (is_half(source) or is_half(dtype)) and FLOAT32 not in (source, dtype) and not rounds_once:
            value = self.cast(value, FLOAT32)
        return self._add(Node("cast", dtype, (value,)))

    def _widened(self, value: int, dtype: DType) -> int:
        return self.cast(self.cast(value, dtype), computed_in(dtype))

    def apply(self, operation: Operation, arguments: Sequence[int], dtypes: Sequence[DType]) -> int:
        """`dtypes` are the loop's: one for each argument, then the result's."""
        *argument_dtypes, result = dtypes
        if result == BOOL and operation.promotes_like:
            # NumPy has no loop to lend, so bools are computed as the numbers 0 and 1.
            as_numbers = [UINT8 if code == "T" else BOOL for code in operation.codes]
            return self.cast(self.apply(operation, [self.cast(x, BOOL) for x in arguments], as_numbers), BOOL)
        if is_half(result) and kernel_name(result) in operation.dtypes:
            return self._add(Node("apply", result, tuple(self.cast(x, result) for x in arguments), operation))
        widened = tuple(self._widened(*pair) for pair in zip(arguments, argument_dtypes, strict=True))
        return self.cast(self._add(Node("apply", computed_in(result), widened, operation)), result)

    def accumulate(self, total: int, value: int, dtype: DType) -> int:
        """`total + value`, added in `dtype`."""
        terms = (self._widened(total, dtype), self._widened(value, dtype))
        return self.cast(self._add(Node("accumulate", computed_in(dtype), terms)), dtype)
