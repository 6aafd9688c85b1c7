"""PyTorch's tensors. They go in and come out through DLPack, with no copy, and autograd goes through `vjp`."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import torch
from torch.autograd import forward_ad

from .._core.dtypes import is_bfloat16, is_device_array, is_half
from .._core.errors import errstate
from .._core.interruptions import reraise_interruption
from .._core.own_numpy import np
from .._core.protocol import Adapter, Call, as_tuple, map_results
from .._core.tasks import Task
from .._fusion import fuse
from .calls import frozen, with_quiet_operators


def _required(module: str, purpose: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        reraise_interruption(error)
        raise ImportError(f"{purpose} need {module}: pip install {package}") from error


def _cupy() -> Any:
    return _required("cupy", "tensors on a GPU", f"'cupy-cuda{str(torch.version.cuda).partition('.')[0]}x[ctk]'")


def _to_array(x: Any) -> Any:
    if not isinstance(x, torch.Tensor):
        return x
    if x.layout != torch.strided or x.device.type not in ("cpu", "cuda"):
        raise TypeError(f"fastmath takes dense tensors on the CPU or on CUDA, not a {x.layout} one on {x.device}")
    x = x.detach().resolve_conj().resolve_neg()
    if x.dtype == torch.bfloat16:  # which NumPy's DLPack lacks
        return _to_array(x.view(torch.int16)).view(_required("ml_dtypes", "bfloat16 tensors", "ml_dtypes").bfloat16)
    if x.is_cuda:
        return _cupy().from_dlpack(x)
    array = np.from_dlpack(x)
    # Older versions of DLPack cannot say that memory may be written.
    return array if array.flags.writeable else x.numpy()


@functools.cache
def _tensor_memory(cupy: Any) -> Any:
    """A class for CuPy's memory that a tensor owns."""
    return type("TensorMemory", (cupy.cuda.UnownedMemory,), {})


def _allocate(cupy: Any, device: Any, size: int) -> Any:
    """PyTorch's `record_stream` and `empty_cache` reach only the memory that it has allocated."""
    tensor = torch.empty(size, dtype=torch.uint8, device=device)
    memory = _tensor_memory(cupy)(tensor.data_ptr(), size, tensor, device.index or 0)
    memory.tensor = tensor
    return cupy.cuda.MemoryPointer(memory, 0)


def _on_stream(cupy: Any, handle: int) -> Any:
    if not hasattr(cupy.cuda.Stream, "from_external"):  # before CuPy 14, which deprecates this
        return cupy.cuda.ExternalStream(handle)
    # PyTorch's streams have this protocol only from 2.10.
    return cupy.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))


def _to_tensor(x: Any) -> torch.Tensor:
    if not is_device_array(x):
        x = np.require(x, requirements="W")
    elif (owner := getattr(x.data.mem, "tensor", None)) is not None and min(x.strides, default=0) >= 0:
        offset, strides = (x.data.ptr - owner.data_ptr()) // x.itemsize, [step // x.itemsize for step in x.strides]
        result = torch.empty(0, dtype=getattr(torch, x.dtype.name), device=owner.device)
        return result.set_(owner.untyped_storage(), offset, x.shape, strides)
    if is_bfloat16(x.dtype):
        return _to_tensor(x.view(np.int16)).view(torch.bfloat16)
    return torch.from_dlpack(x)


@contextlib.contextmanager
def _converter(operands: Sequence[Any]) -> Iterator[Callable[[Any], Any]]:
    """Gives the function that turns one of these into an array. Meanwhile CuPy works on PyTorch's stream."""
    device = next((x.device for x in operands if isinstance(x, torch.Tensor) and x.is_cuda), None)
    if device is None:
        yield _to_array
        return

    def convert(x: Any) -> Any:
        array = _to_array(x)
        return array[()] if type(array) is np.ndarray and not array.ndim else array

    cupy = _cupy()
    with (
        torch.cuda.device(device),
        cupy.cuda.Device(device.index),
        _on_stream(cupy, torch.cuda.current_stream(device).cuda_stream),
        cupy.cuda.using_allocator(functools.partial(_allocate, cupy, device)),
    ):
        yield convert


def is_differentiated(x: Any) -> bool:
    if not isinstance(x, torch.Tensor):
        return False
    return (x.requires_grad and torch.is_grad_enabled()) or forward_ad.unpack_dual(x).tangent is not None


#: So that a function is not traced again at each step of training.
_fused: Callable[..., Any] = functools.lru_cache(maxsize=256)(fuse)


class FastmathFunction(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, function: Callable[..., Any], *inputs: Any) -> Any:
        from .._fusion.gradients import forward_and_pullback

        with _converter(inputs) as convert:
            # Autograd raises if a saved tensor has changed, so those need no copy.
            are_saved = [isinstance(x, torch.Tensor) for x in inputs]
            forward = forward_and_pullback(function, [*map(convert, inputs)], context.needs_input_grad[1:], are_saved)
            result, context.pullback = forward.run()
            result = map_results(_to_tensor, result)
        context.set_materialize_grads(False)  # zeros for a result that is not used could give NaN
        context.is_tuple = type(result) is tuple
        context.save_for_backward(*(x for x in inputs if isinstance(x, torch.Tensor)))
        context.mark_non_differentiable(*(x for x in as_tuple(result) if not x.is_floating_point()))
        return result

    @staticmethod
    def backward(context: Any, *seeds: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("fastmath has no second derivatives, so create_graph=True cannot pass through it")
        # Reading them raises if one has changed since. PyTorch's gradients never warn.
        with _converter((*seeds, *context.saved_tensors)) as convert, errstate(all="ignore"):
            dy = tuple(map(convert, seeds))
            gradients = context.pullback(dy if context.is_tuple else dy[0])
            return None, *(None if x is None else _to_tensor(x) for x in gradients)


def _task(call: Call, run: Callable[[], Any]) -> Task[Any]:
    """It is explained as the same call on arrays."""

    def explain() -> Any:
        with _converter((*call.inputs, *call.outs, call.where)) as convert:
            return call.converted(convert).task().explain()

    return Task(run, explain)


def _with_gradient(call: Call) -> Task[Any]:
    if call.outs or call.where is not True:
        raise RuntimeError(
            "`out` and `where` cannot be differentiated, but a tensor requires a gradient: "
            "leave them out, or call under torch.no_grad()"
        )
    keywords = {name: value for name, value in call.keywords.items() if name not in ("out", "req", "where")}
    function = call.function if call.is_fused else _fused(call.function)
    function = functools.partial(call.function, **keywords) if keywords else function
    return _task(call, functools.partial(FastmathFunction.apply, function, *call.inputs))


class FastmathHistogram(torch.autograd.Function):  # type: ignore[misc]
    """Ties a result to the inputs, so that a gradient that reaches it is an error and is not lost."""

    @staticmethod
    def forward(context: Any, result: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        return result

    @staticmethod
    def backward(context: Any, seed: torch.Tensor) -> NoReturn:
        raise RuntimeError("a histogram has no gradient: detach its inputs or its results")


def summarise(call: Call) -> Task[Any]:
    """The results are tuples. A keyword may be a tensor, or a sequence of 0-d ones."""
    differentiated = [x for x in (*call.inputs, *call.keywords.values()) if is_differentiated(x)]

    def on_arrays(act: Callable[[Task[Any]], Any]) -> Any:
        with _converter(call.inputs) as convert:

            def plain(x: Any) -> Any:
                if type(x) in (tuple, list):
                    return type(x)(map(plain, x))
                return convert(x)[()] if isinstance(x, torch.Tensor) else x

            keywords = {name: plain(x) for name, x in call.keywords.items()}
            return act(
                call._replace(inputs=tuple(map(convert, call.inputs)), keywords=keywords).task().then(as_tensors)
            )

    def as_tensors(results: Any) -> Any:
        tensors = [_to_tensor(x) for x in results]
        if differentiated:
            tensors = [FastmathHistogram.apply(x, *differentiated) for x in tensors]  # autograd skips integers
        return getattr(results, "_make", tuple)(tensors)

    return Task(lambda: on_arrays(lambda task: task.run()), lambda: on_arrays(lambda task: task.explain()))


def _promotes_otherwise(trace: Any) -> bool:
    """PyTorch's operators agree with NumPy's where no tensor changes its dtype, and no scalar is rounded to a half."""
    widens = any(source.kind == target.kind == "u" for source, target in trace.casts())  # as a sum does
    return (trace.reads_dtype or widens) or any(
        step.is_operator and any(x != step.dtypes[0] or (step.scalars and is_half(x)) for x in step.arrays)
        for step in trace.steps()
    )


def _needs_the_tensors(call: Call) -> bool:
    """As a body does that closes over a model's parameters: only its separate steps can carry their gradients."""
    with _converter(call.inputs) as convert:
        return not frozen(call, convert, _promotes_otherwise)


def serve(call: Call) -> Task[Any] | None:
    if call.is_fused and not call.must_trace and _needs_the_tensors(call):
        return None
    if any(map(is_differentiated, (*call.inputs, *call.outs, call.where))):
        return _with_gradient(call)
    targets = [x for x in call.outs if isinstance(x, torch.Tensor)]
    for x in targets:
        if x.is_conj() or x.is_neg() or any(n > 1 and not step for n, step in zip(x.shape, x.stride(), strict=True)):
            raise ValueError("out is an expanded or conjugated view, so it cannot be written: clone it first")
    return _task(call, functools.partial(_run, call, targets))


def _run(call: Call, targets: list[torch.Tensor]) -> Any:
    with _converter((*call.inputs, *call.outs, call.where)) as convert:
        try:
            return call.returning_outs(_to_tensor, with_quiet_operators(call.converted(convert)).run())
        finally:
            # Autograd must learn that what it saved has changed.
            for x in targets if call.request != "null" else ():
                torch.autograd.graph.increment_version(x)


def _with_arrays_named(function: Any, names: Sequence[str], keywords: dict[str, Any], *arrays: Any) -> Any:
    return function(**dict(zip(names, arrays, strict=True)), **keywords)


def reduce(call: Call) -> Task[Any]:
    arrays = call.function._binding.arrays_in(*call.inputs, call.keywords)  # type: ignore[attr-defined]
    keywords = {name: x for name, x in call.keywords.items() if name not in arrays}
    out = keywords.pop("out", None)
    tensors = [*arrays.values(), out]

    def on_arrays(convert: Callable[[Any], Any]) -> Call:
        first, *others = map(convert, arrays.values())
        named = dict(zip([*arrays][1:], others, strict=True)) | ({} if out is None else {"out": convert(out)})
        return Call(call.function, (first,), (), keywords | named)

    def explain() -> Any:
        with _converter(tensors) as convert:
            return on_arrays(convert).task().explain()

    def run() -> Any:
        if any(map(is_differentiated, tensors)):
            if out is not None:
                raise RuntimeError("`out` cannot be differentiated, but a tensor requires a gradient")
            body = functools.partial(_with_arrays_named, call.function, tuple(arrays), keywords)
            return FastmathFunction.apply(body, *arrays.values())
        with _converter(tensors) as convert:
            result = on_arrays(convert).run()
            if isinstance(out, torch.Tensor):
                torch.autograd.graph.increment_version(out)
            return map_results(_to_tensor, result) if out is None else out

    return Task(run, explain)


ADAPTER = Adapter(serve, summarise, reduce=reduce)
