"""Dask's arrays. A call adds a task for each chunk, and computes nothing."""

from __future__ import annotations

import contextlib
import functools
import operator
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dask.array as da
from dask.array.core import broadcast_shapes, handle_out
from dask.array.utils import meta_from_array

from .._core import settings
from .._core.dtypes import is_device_array
from .._core.errors import Unsupported, errstate
from .._core.interruptions import reraise_interruption
from .._core.options import OPTIONS
from .._core.own_numpy import np
from .._core.protocol import Adapter, Call, as_tuple
from .._core.tasks import Task
from .._functions.options import options, set_options
from .calls import frozen

_POOL = OPTIONS["buffer_pool_mib"]


def _fit_buffer_pool_to_worker() -> None:
    """A worker counts the memory that we keep for reuse, cannot spill it, and stops work near its limit."""
    if "distributed" in sys.modules and not os.environ.get(str(_POOL.variable)):
        try:
            _fit_buffer_pool_once(sys.modules["distributed"].get_worker().memory_manager.memory_limit)
        except ValueError as error:  # this is not a worker
            reraise_interruption(error)


@functools.cache
def _fit_buffer_pool_once(memory_limit: int | None) -> None:
    if memory_limit and (mib := memory_limit // 10 >> 20) < _POOL.default:
        set_options(buffer_pool_mib=mib)


@dataclass(frozen=True)
class CallersOptions:
    """What was in force where a task was made. It runs later, in another thread or on another machine."""

    options: dict[str, Any]
    errors: dict[str, Any]

    @classmethod
    def now(cls) -> CallersOptions:
        current = settings.current()
        # Dask already runs a task on each core that it was given. An error callback does not travel.
        errors = {kind: "warn" if mode in ("call", "log") else mode for kind, mode in np.geterr().items()}
        return cls(current.as_dict() | {"threads": current.threads or 1}, errors)

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        _fit_buffer_pool_to_worker()
        with options(**self.options), errstate(**self.errors):
            yield


@dataclass(frozen=True)
class _Task:
    """It takes a chunk of each input, then one of `where`, and then one of `out` if there is that."""

    call: Call
    input_count: int
    options: CallersOptions

    def __call__(self, *chunks: Any) -> Any:
        return self.on(*chunks).run()

    def on(self, *chunks: Any) -> Task[Any]:
        where, *outs = chunks[self.input_count :]
        # Other tasks may read the old chunk. That of a 0-d array can be a scalar.
        copies = tuple(np.array(x) if isinstance(x, np.generic) else x.copy() for x in outs)
        call = self.call._replace(inputs=chunks[: self.input_count], outs=copies).with_where(where)
        return call.task().within(self.options.in_force)


def _model_of(x: Any) -> Any:
    """It is on the device of the chunks."""
    return meta_from_array(x, x.ndim) if isinstance(x, da.Array) else x


def _has_plain_chunks(call: Call) -> bool:
    models = [_model_of(x) for x in call.inputs if isinstance(x, da.Array)]
    return all(type(x) is np.ndarray or is_device_array(x) for x in models)


def _frozen(call: Call) -> Call | None:
    """A task runs later, so it takes the trace and not the function, whose outside values may have changed by then."""
    if not _has_plain_chunks(call):
        return None
    trace = frozen(call, _model_of, lambda _: False)
    if not (trace and trace.is_pointwise):
        return None
    inputs = [x if isinstance(x, (da.Array, np.ndarray)) or is_device_array(x) else None for x in call.inputs]
    return call._replace(function=trace).with_inputs(inputs)


def _chunked(x: Any) -> Any:
    if isinstance(x, np.ndarray) or is_device_array(x):
        return da.from_array(x) if x.ndim else x.copy()  # it may change before the task runs
    return x


def serve(call: Call) -> Task[Any] | None:
    if not all(x is None or isinstance(x, da.Array) for x in call.outs):
        raise TypeError("out must be a Dask array when an argument is one, because nothing is computed yet")
    if not call.is_fused:
        call = call.converted(lambda x: np.asarray(x) if isinstance(x, (list, tuple, range)) else x)
    call = call.converted(_chunked)
    if call.name == "divmod" and not _has_plain_chunks(call):
        return None  # Dask's is `//` and `%`, which mask more than the ufunc does
    try:
        lazy = _frozen(call) if call.is_fused else call
        return None if lazy is None or len(call.outs) > 1 else _in_tasks(lazy)
    except Unsupported:  # a step of the trace has no loop
        return None


def _in_tasks(call: Call) -> Task[Any]:
    operands = (*call.inputs, call.where, *call.outs)
    shape = broadcast_shapes(*(x.shape for x in operands if isinstance(x, da.Array)))
    if call.outs and broadcast_shapes(call.outs[0].shape) != shape:
        raise ValueError(f"out has shape {call.outs[0].shape}, but the result has shape {shape}")
    task = _Task(call._replace(inputs=(), outs=()).with_where(True), len(call.inputs), CallersOptions.now())
    # This call on empty chunks finds the result's type, and raises now what every task would.
    trial = task.on(*(meta_from_array(x, max(len(shape), 1)) if isinstance(x, da.Array) else x for x in operands))
    return Task(functools.partial(_blockwise, call, task, operands, shape, trial.run()), trial.explain)


def _blockwise(call: Call, task: _Task, operands: tuple[Any, ...], shape: tuple[int, ...], empty: Any) -> Any:
    if call.request == "null":
        return call.outs[0]

    axes = tuple(range(len(shape)))
    pairs = [(x, axes[len(axes) - x.ndim :] if isinstance(x, da.Array) else None) for x in operands]
    metas = [meta_from_array(x, len(shape)) for x in as_tuple(empty)]
    name = getattr(call.function, "__name__", "fused").strip("<>")
    result = da.blockwise(task, axes, *(part for pair in pairs for part in pair), meta=metas[0], token=name)
    if type(empty) is tuple:
        results = [da.blockwise(operator.getitem, axes, result, axes, i, None, meta=x) for i, x in enumerate(metas)]
        return tuple(handle_out(call.outs or None, x) for x in results)
    return handle_out(call.outs or None, result)


def _histograms() -> Any:
    from . import dask_histograms

    return dask_histograms


def _reduce(call: Call) -> Task[Any] | None:
    from . import dask_reductions

    return dask_reductions.reduce(call)


ADAPTER = Adapter(serve, lambda call: _histograms().summarise(call), lambda: _histograms().PASSES, _reduce)
