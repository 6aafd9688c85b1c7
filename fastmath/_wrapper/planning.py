"""Promotion, and the program for one combination of dtypes. The wrapper asks once and keeps the answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._backends import Unsupported
from .._dtypes import BOOL, FLOAT32, DType, computed_in, is_numeric
from .._executor.lowering import Lowering
from .._graph import Graph
from .._table import Operation
from . import guards
from .explanation import Explanation
from .guards import Guard
from .launch import Plan
from .settings import Settings

if TYPE_CHECKING:
    from .device import DevicePlan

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


def _resolve(
    operation: Operation, kinds: Sequence[Kind], out: DType | None, fixed: Signature | None, casting: Any
) -> tuple[DType, ...]:
    ufunc = getattr(np, operation.promotes_like or operation.name)
    if casting == "equiv" and any(isinstance(kind, type) for kind in kinds):
        # NumPy can crash here. Its rule is that a Python scalar must have the loop's dtype already.
        loop = _resolve(operation, kinds, out, fixed, "unsafe")
        for kind, dtype in zip(kinds, loop, strict=False):
            is_compared_exactly = kind is int and dtype.kind in "iu" and loop[-1] == BOOL
            if isinstance(kind, type) and not (is_compared_exactly or np.can_cast(kind, dtype, "equiv")):
                raise TypeError(f"cannot cast Python {kind.__name__} to {dtype} under the casting rule 'equiv'")
        kinds = [dtype if isinstance(kind, type) else kind for kind, dtype in zip(kinds, loop, strict=False)]
    if ufunc.nin == len(kinds):
        keywords = {} if fixed is None else {"signature": fixed}
        return tuple(ufunc.resolve_dtypes((*kinds, out), casting=casting, **keywords))

    # NumPy has no ufunc of three inputs. They take their common dtype, and one of two inputs checks each cast.
    values = [kind for kind, code in zip(kinds, operation.codes, strict=False) if code == "T"]
    common = fixed[-1] if fixed else np.result_type(*(kind() if isinstance(kind, type) else kind for kind in values))
    for kind in values:
        loop = ufunc.resolve_dtypes((kind, np.dtype(common), out), casting=casting, signature=(common,) * 3)
    return tuple(loop[-1] if code == "T" else BOOL for code in operation.codes)


def promote(
    operation: Operation,
    kinds: Sequence[Kind],
    out: DType | None,
    fixed: Signature | None,
    casting: str,
    default_float: str,
) -> tuple[DType, ...]:
    """The loop's dtypes, the result's last. Raises what NumPy would."""
    operands = [BOOL if kind is bool else kind for kind in kinds]
    dtypes = [kind for kind in kinds if isinstance(kind, np.dtype)]
    may_narrow = default_float == "float32" and fixed is None and dtypes and all(d.kind in "biu" for d in dtypes)
    if may_narrow and _resolve(operation, operands, None, None, "same_kind")[-1].kind == "f":
        fixed = (None,) * len(kinds) + (FLOAT32,)
    if not dtypes and fixed is None and len(kinds) == 1:
        operands = [np.dtype(kind) for kind in operands]
    return _resolve(operation, operands, out, fixed, casting)


def with_infinities(operands: Sequence[Any], dtype: DType) -> tuple[Any, ...]:
    """For a comparison of integers: a Python integer that the dtype cannot hold is as good as infinite."""
    info = np.iinfo(dtype)
    return tuple(
        (np.inf if x > 0 else -np.inf) if type(x) is int and not info.min <= x <= info.max else x for x in operands
    )


def with_parameters(operation: Operation, loop: Sequence[DType]) -> tuple[DType, ...]:
    return (*loop[:-1], *[computed_in(loop[operation.codes.index("T")])] * len(operation.parameters), loop[-1])


def build_graph(
    operation: Operation, kinds: Sequence[Kind], loop: Sequence[DType], out: DType | None, sum_dtype: DType | None
) -> Graph:
    """With a `sum_dtype`, the result is added to `out`, which is the graph's last input."""
    loop = with_parameters(operation, loop)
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


def plan_graph(
    graph: Graph,
    name: str,
    dtype: DType,
    adds: bool,
    guard: Guard | None,
    settings: Settings,
    on_device: bool,
    reports: Sequence[tuple[str, Any, frozenset[int]]] | None = None,
) -> Plan | DevicePlan:
    """Raises Unsupported if a node has no loop. `dtype` is the result's, before any cast to `out`.

    Errors are reported under `name`, or else by `reports`: each is a name, an error state and the nodes it covers.
    """
    if on_device:
        from .._backends.cuda.kernels import Kernels
        from .device import DevicePlan

        explanation = Explanation("cuda", None, 1, dtype, "the arrays are CuPy's")
        return DevicePlan(Kernels(graph, name, adds), name, explanation, guard)

    if _loses_imaginary_part(graph):
        raise Unsupported("a cast discards imaginary parts")
    lowering = Lowering(graph, settings.backend, settings.isa)
    # Of several steps, the one furthest from our own kernels is the one to name.
    chosen = min(lowering.selections, key=lambda each: each.backend, default=None)
    backend, isa, why = (chosen.backend, chosen.isa, chosen.why) if chosen else ("generic", None, "it only casts")
    input_count = graph.input_count - adds * len(graph.outputs)
    return Plan(
        lowering.program(),
        name,
        [node.dtype for node in graph.nodes[:input_count]],
        [graph.dtype(value) for value in graph.outputs],
        adds,
        Explanation(backend, isa, 1, dtype, why + "; a generic loop adds the result to out" * adds),
        guard,
        None if reports is None else [(title, state, lowering.steps_of(nodes)) for title, state, nodes in reports],
    )


def require_loop(operation: Operation, loop: Sequence[DType], on_device: bool) -> None:
    if not all(map(is_numeric, loop)):
        raise Unsupported(f"fastmath has no loops for {loop[0]}")
    if len({dtype for dtype, code in zip(loop, operation.codes, strict=True) if code == "T"}) > 1:
        if on_device:
            from .._backends.cuda import versions

            versions.check_loop(loop)
        raise Unsupported(f"{operation.public_name} has no loop for {', '.join(map(str, loop[:-1]))}")


def plan(
    operation: Operation,
    inputs: Sequence[Any],
    out: Any,
    fixed: Signature | None,
    casting: Any,
    adds: bool,
    settings: Settings,
    on_device: bool,
) -> Plan | DevicePlan | Explanation:
    """A plan, or the explanation of why the call goes to NumPy."""
    kinds = [kind_of(operand) for operand in inputs]
    out_dtype = None if out is None else out.dtype
    promoted_with = None if adds else out_dtype
    loop = promote(operation, kinds[: operation.input_count], promoted_with, fixed, casting, settings.default_float)
    sum_dtype = np.add.resolve_dtypes((out_dtype, loop[-1], out_dtype), casting=casting)[-1] if adds else None
    try:
        require_loop(operation, loop, on_device)
        graph = build_graph(operation, kinds, loop, out_dtype, sum_dtype)
        guard = guards.for_call(operation, loop, kinds)
        return plan_graph(graph, operation.public_name, loop[-1], adds, guard, settings, on_device)
    except Unsupported as error:
        return Explanation("numpy", None, 1, loop[-1], f"{error}{', so NumPy passes it to CuPy' * on_device}")
