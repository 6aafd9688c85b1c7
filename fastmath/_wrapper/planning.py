"""Promotion, and the program for one combination of dtypes. The wrapper asks once and keeps the answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._dtypes import BOOL, FLOAT32, DType, computed_in, is_numeric
from .._executor.lowering import Lowering, Unsupported
from .._graph import Graph
from .._table import Operation
from .explanation import Explanation
from .launch import Plan
from .settings import Settings

#: An operand's dtype, or the type of a Python scalar, which yields to the dtypes beside it.
Kind: TypeAlias = DType | type
Signature: TypeAlias = str | tuple[Any, ...]


def fixed_signature(input_count: int, keyword: str, value: Any) -> Signature:
    """The `dtype` or `signature` argument as a signature that can be a key."""
    if keyword == "dtype":
        return (None,) * input_count + (_hashable_dtype(value),)
    if isinstance(value, tuple):
        return tuple(map(_hashable_dtype, value))
    if not isinstance(value, str):
        raise TypeError("the signature object to ufunc must be a string or a tuple.")
    return value


def _hashable_dtype(value: Any) -> Any:
    return value if value is None or isinstance(value, type) else np.dtype(value)


def kind_of(operand: Any) -> Kind:
    return type(operand) if type(operand) in (bool, int, float, complex) else operand.dtype


def promote(
    operation: Operation,
    kinds: Sequence[Kind],
    out: DType | None,
    fixed: Signature | None,
    casting: str,
    default_float: str,
) -> tuple[DType, ...]:
    """The loop's dtypes, the result's last. Raises what NumPy would."""
    ufunc = getattr(np, operation.promotes_like or operation.name)
    operands = tuple(BOOL if kind is bool else kind for kind in kinds)
    dtypes = [kind for kind in kinds if isinstance(kind, np.dtype)]
    may_narrow = default_float == "float32" and fixed is None and dtypes and all(d.kind in "biu" for d in dtypes)
    if may_narrow and ufunc.resolve_dtypes((*operands, None))[-1].kind == "f":
        fixed = (None,) * len(kinds) + (FLOAT32,)
    if not dtypes:
        # With no array to yield to, a Python scalar may as well be its default dtype.
        operands = tuple(np.dtype(kind) if fixed is None else kind for kind in operands)
    keywords = {} if fixed is None else {"signature": fixed}
    return tuple(ufunc.resolve_dtypes((*operands, out), casting=casting, **keywords))


def build_graph(
    operation: Operation, kinds: Sequence[Kind], loop: Sequence[DType], out: DType | None, sum_dtype: DType | None
) -> Graph:
    """With a `sum_dtype`, the result is added to `out`, which is the graph's last input."""
    loop = [*loop[:-1], *[computed_in(loop[operation.codes.index("T")])] * len(operation.parameters), loop[-1]]
    stored = [kind if isinstance(kind, np.dtype) else dtype for kind, dtype in zip(kinds, loop, strict=False)]
    graph = Graph(stored if sum_dtype is None or out is None else [*stored, out])
    result = graph.apply(operation, range(len(kinds)), loop)
    if sum_dtype is not None:
        result = graph.accumulate(len(kinds), result, sum_dtype)
    graph.outputs.append(graph.cast(result, loop[-1] if out is None else out))
    return graph


def _loses_imaginary_part(graph: Graph) -> bool:
    return any(
        node.kind == "cast" and graph.dtype(node.arguments[0]).kind == "c" != node.dtype.kind for node in graph.nodes
    )


def plan(
    operation: Operation,
    inputs: Sequence[Any],
    out: Any,
    fixed: Signature | None,
    casting: Any,
    adds: bool,
    settings: Settings,
) -> Plan | Explanation:
    """A plan, or the explanation of why the call goes to NumPy."""
    kinds = [kind_of(operand) for operand in inputs]
    out_dtype = None if out is None else out.dtype
    promoted_with = None if adds else out_dtype
    loop = promote(operation, kinds[: operation.input_count], promoted_with, fixed, casting, settings.default_float)
    sum_dtype = np.add.resolve_dtypes((out_dtype, loop[-1], out_dtype), casting=casting)[-1] if adds else None

    def declined(why: str) -> Explanation:
        return Explanation("numpy", None, 1, loop[-1], why)

    if not all(map(is_numeric, loop)):
        return declined(f"fastmath has no loops for {loop[0]}")
    if len({dtype for dtype, code in zip(loop, operation.codes, strict=True) if code == "T"}) > 1:
        return declined(f"{operation.name} has no loop for these dtypes")
    graph = build_graph(operation, kinds, loop, out_dtype, sum_dtype)
    if _loses_imaginary_part(graph):
        return declined("a cast discards imaginary parts")
    try:
        lowering = Lowering(graph, settings.backend, settings.isa)
    except Unsupported as error:
        return declined(str(error))

    (chosen,) = lowering.selections
    why = f"{chosen.why}; a generic loop adds the result to out" if adds else chosen.why
    return Plan(
        lowering.program(),
        operation.name,
        [node.dtype for node in graph.nodes[: len(kinds)]],
        [loop[-1] if out is None else out.dtype],
        adds,
        Explanation(chosen.backend, chosen.isa, 1, loop[-1], why),
    )
