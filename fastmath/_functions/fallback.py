"""Calls on other arrays than NumPy's own, and those with no loop.

What no adapter serves goes to NumPy, so that nothing that works there fails here.
"""

from __future__ import annotations

import functools
import importlib.util
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._core import protocol
from .._core.dtypes import is_device_array, is_numeric
from .._core.explanation import Explanation
from .._core.interruptions import reraise_interruption
from .._core.own_numpy import np
from .._core.protocol import Call, as_tuple, overrides_ufuncs
from .._core.tasks import Task, by_numpy

if TYPE_CHECKING:
    from .ufunc import Ufunc

#: What a function takes from NumPy's ufunc of the same name.
NUMPY_ATTRIBUTES = ("accumulate", "at", "identity", "ntypes", "reduce", "reduceat", "resolve_dtypes", "types")

_NUMPY_WARNS_OF_WHERE = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
FOREIGN = "an argument is not a plain array or scalar of numbers"


def scipys(name: str, why: str = "") -> Any:
    """A name of `scipy.special`. `why` says what fastmath's own function of that name cannot do."""
    try:
        module = importlib.import_module("scipy.special")
    except ModuleNotFoundError as error:
        reraise_interruption(error)
        cause = f"{why}, so this call of {name}" if why else f"fastmath.special has no {name!r} of its own, so it"
        raise ModuleNotFoundError(f"{cause} needs SciPy: pip install scipy", name="scipy") from error
    return getattr(module, name)


def numpy_ufunc(function: Ufunc, purpose: str) -> np.ufunc:
    if function._operation.scipy_loops and importlib.util.find_spec("scipy"):
        return scipys(function.__name__)  # type: ignore[no-any-return]
    if function._operation.promotes_like:
        why = "SciPy is not installed" if function._operation.scipy_loops else "NumPy has no such ufunc"
        raise AttributeError(f"{function.__name__} has no {purpose!r}, because {why}")
    ufunc: np.ufunc = getattr(np, function.__name__)
    return ufunc


def runs_on_fastmath(operand: object) -> bool:
    """For an array that is not NumPy's own."""
    return protocol.is_ours(operand) or is_device_array(operand)


def warn_of_where_without_out() -> None:
    if _NUMPY_WARNS_OF_WHERE:
        message = "'where' used without 'out', expect uninitialized memory in output. Pass out=None if that is meant."
        warnings.warn(message, UserWarning, stacklevel=2)


def _unwrap(function: Ufunc, why: Explanation | None, *arguments: Any, **keywords: Any) -> Any:
    """For a function that NumPy lacks, what its ufuncs do with unknown kinds of array."""
    if why is not None and function._operation.scipy_loops:
        return scipys(function.__name__, why.why)(*arguments, **keywords)
    if why is not None:
        raise TypeError(why.why)
    inputs, out = arguments[: function.nin], arguments[function.nin :] or keywords.pop("out", None)
    outs = [None if x is Ellipsis else x for x in (*as_tuple(out), *[None] * function.nout)][: function.nout]
    given = [x for x in outs if x is not None]
    keywords |= {"out": tuple(outs)} if given else {}
    if overriding := [x for x in (*inputs, *given, keywords.get("where", True)) if overrides_ufuncs(x)]:
        for x in overriding:
            if x.__array_ufunc__ is not None:
                result = x.__array_ufunc__(function, "__call__", *inputs, **keywords)
                if result is not NotImplemented:
                    return result
        raise TypeError(f"{function.__name__} does not support {type(overriding[0]).__name__}")

    for x in given:
        if not isinstance(x, np.ndarray):
            raise TypeError(f"out must be an array, not {type(x).__name__}")
    plain = [x if type(x) in (int, float) and function.nin > 1 else np.asarray(x) for x in inputs]
    targets = tuple(None if x is None else np.asarray(x) for x in outs)
    for x in (*plain, *targets):
        if isinstance(x, np.ndarray) and not is_numeric(x.dtype):
            raise TypeError(f"{function.__name__} takes numbers, not {x.dtype}")
    result = function(*plain, **(keywords | {"out": targets}))
    return Call(function, (), tuple(outs), {}).returning_outs(lambda x: x, result)


def _keywords_for_cupy(name: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """CuPy's own ufuncs refuse some of NumPy's keywords, even at their defaults."""
    for keyword, default in (("where", True), ("order", "K"), ("signature", None)):
        if (value := keywords.get(keyword, default)) is not default and not (type(value) is str and value == default):
            raise TypeError(f"{name} of these dtypes is CuPy's own, which takes no `{keyword}=`")
    return {key: value for key, value in keywords.items() if key not in ("where", "order", "signature", "subok")}


def _added(ufunc: Any, inputs: Sequence[Any], outs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    terms = as_tuple(ufunc(*inputs, **(keywords | {"out": None if len(outs) == 1 else (None,) * len(outs)})))
    storing = {name: keywords[name] for name in ("where", "casting") if name in keywords}
    # `map` runs no Python between the writes, and so no signal handler.
    totals = tuple(map(functools.partial(np.add, **storing), outs, terms, outs))
    return totals if len(totals) > 1 else totals[0]


def task(
    function: Ufunc, arguments: tuple[Any, ...], named: dict[str, Any], outs: list[Any], why: Explanation | None
) -> Task[Any]:
    """`why` is None if an operand is not a plain one. `outs` has an array or None for each result."""
    inputs = arguments[: function.nin]
    if why is None:
        with_out = named | {"out": tuple(outs)} if len(arguments) > len(inputs) else named
        if served := protocol.serve(Call.of(function, inputs, with_out)):
            return served
    elif any(map(is_device_array, operands := (*inputs, *outs, named.get("where")))):
        from .._executor.gpu_plans import device_of

        device_of(function.__name__, operands)
        named = _keywords_for_cupy(function.__name__, named)
    ufunc = vars(np).get(function._operation.name) or functools.partial(_unwrap, function, why)
    keywords = dict(named)
    request = keywords.pop("req", "write")
    if request == "write":
        return by_numpy(why or FOREIGN, ufunc, *arguments, **keywords)
    for out in outs:
        if not (isinstance(out, np.ndarray) or overrides_ufuncs(out)):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
    if request == "null":
        return by_numpy(why or FOREIGN, lambda: tuple(outs) if len(outs) > 1 else outs[0])
    return by_numpy(why or FOREIGN, _added, ufunc, inputs, outs, keywords)
