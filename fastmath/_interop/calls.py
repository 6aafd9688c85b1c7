"""What several adapters do with a call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from .._core.dtypes import FLOAT32, FLOAT64
from .._core.errors import ErrorLog, Unsupported, report_all
from .._core.own_numpy import np
from .._core.protocol import Call, as_tuple
from .._core.tasks import Task
from .._ops import registry

COMPARISONS = tuple(op.name for op in registry.COMPARISONS.values())
OPERATORS = ("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "power", *COMPARISONS)


def through_temporaries(call: Call) -> Task[Any]:
    """For `out` arrays that only their own library knows how to write to."""
    storing = {name: value for name, value in call.keywords.items() if name in ("where", "casting")}

    def store(result: Any) -> Any:
        for x, out in zip(as_tuple(result), call.outs, strict=True):
            if call.request == "add":
                np.add(out, x, out=out, **storing)
            elif out is not None:
                # NumPy's `positive` refuses bools.
                (np.absolute if getattr(x, "dtype", None) == np.bool_ else np.positive)(x, out=out, **storing)
        return call.returning_outs(lambda x: x, result)

    task = call.without_out().task()
    return Task(lambda: call.named["out"], task.explain) if call.request == "null" else task.then(store)


def frozen(call: Call, model_of: Callable[[Any], Any], has_own_rules: Callable[[Any], bool]) -> Any:
    """A fused function's trace, or None if its body must run on the library's arrays themselves.

    `model_of` gives an input as a plain one of its dtype and dimensions. `has_own_rules` is asked about the trace.
    """
    try:
        trace = call.function._freeze(tuple(map(model_of, call.inputs)), call.must_trace)  # type: ignore[attr-defined]
    except Unsupported:
        return None
    return trace if call.must_trace or not (trace.needs_numpys_rules or has_own_rules(trace)) else None


def pointwise_results(call: Call, model_of: Callable[[Any], Any], has_own_rules: Callable[[Any], bool]) -> int:
    """How many results there are, or 0 if the arrays cannot be cut into pieces that are computed apart."""
    if not call.is_fused:
        return call.function._result_count
    trace = frozen(call, model_of, has_own_rules)
    return trace.result_count if trace and trace.is_pointwise else 0


@contextlib.contextmanager
def _quiet_operators() -> Iterator[None]:
    log = ErrorLog()
    with log.recording():
        yield
    report_all(error for error in log if error[0] not in OPERATORS)


def with_quiet_operators(call: Call) -> Task[Any]:
    """For a library whose operators never warn. A fused function's steps are told apart by their names."""
    if not call.is_fused:
        return call.task()
    # Under NumPy's names, ``x ** 0.5`` could not be told from a call of `sqrt`, which does warn.
    function = call.function._with_powers("renamed")  # type: ignore[attr-defined]
    return call._replace(function=function).task().within(_quiet_operators)


def drops_labels(trace: Any) -> bool:
    """NumPy's `nan_to_num` gives a plain array for a labelled one."""
    return any(step.row.name == "nan_to_num" for step in trace.steps())


#: Each gives NaN wherever an input is NaN, as every function from one float to another does.
_ARITHMETIC = ("add", "subtract", "multiply", "divide")


def spreads_gaps(trace: Any) -> bool:
    """Whether a missing value in any input is one in every step that reads it, so that it can be set aside first."""
    return not (trace.casts() or trace.reads_dtype) and all(
        step.dtypes[-1] in (FLOAT32, FLOAT64)
        and all(dtype.kind == "f" for dtype in step.arrays)
        and (step.row.name in _ARITHMETIC or step.row.input_count == 1)
        for step in trace.steps()
    )
