"""The plans for CuPy's arrays: the device, broadcasting, allocation and overlap. Work goes to the current stream."""

from __future__ import annotations

import contextlib
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

from .._backends.cuda import versions
from .._backends.cuda.kernels import Kernels, scalar
from .._core.dtypes import BOOL, is_device_array
from .._core.errors import Unsupported
from .._core.explanation import Explanation
from .._core.layouts import Shape, bounds_of, broadcast_shapes, may_overlap, require_shape
from .._core.own_numpy import np
from .._core.settings import Settings
from .._graph.loop_graph import LoopGraph
from .exponents import Check
from .gpu_layouts import axes_by_stride, wide_layout
from .gpu_routes import RepeatingPlan, Route, new_array
from .plans import Plan

#: By NumPy's number for each.
_ORDERS = {-1: "A", 0: "C", 1: "F", 2: "K"}
#: All that a kernel is sure to be given, on any driver.
_MOST_BYTES_OF_ARGUMENTS = 4096


def device_of(name: str, operands: Sequence[Any]) -> int:
    """The one device that the arrays are on. Scalars may come from the host."""
    devices = set()
    for operand in operands:
        if is_device_array(operand):
            devices.add(operand.data.device_id)
        elif isinstance(operand, (np.ndarray, list, tuple)):
            raise TypeError(
                f"{name} was given both host and GPU arrays: move one to the GPU with cupy.asarray(x), "
                "or the other to the host with x.get()"
            )
    if len(devices) > 1:
        raise ValueError(
            f"{name} was given arrays on the GPUs {sorted(devices)}: "
            f"move them to one, as in `with cupy.cuda.Device({min(devices)}): x = cupy.asarray(x)`"
        )
    return devices.pop() if devices else sys.modules["cupy"].cuda.runtime.getDevice()  # type: ignore[no-any-return]


def _mask(where: Any) -> Any:
    """None if every element is chosen."""
    if not is_device_array(where):
        return None if where else np.False_
    if where.dtype != BOOL:
        raise TypeError(f"Cannot cast array data from {where.dtype!r} to {BOOL!r} according to the rule 'safe'")
    return where


def _common_shape(arrays: Sequence[Any], outputs: Sequence[Any]) -> tuple[int, ...]:
    shape = broadcast_shapes(array.shape for array in arrays)
    for output in outputs:
        if output is not None:
            require_shape(output.shape, shape)
    return shape


def _check_addresses(name: str, arrays: Sequence[Any], outputs: Sequence[Any]) -> None:
    """A misaligned access would end every later call of the process, and threads would race for a shared element."""
    for x in arrays:
        steps = [stride for length, stride in zip(x.shape, x.strides, strict=True) if length > 1]
        if x.size and any(n % x.itemsize for n in (x.data.ptr, *steps)):
            raise ValueError(
                f"{name} was given a GPU array of {x.dtype} whose address or strides are not multiples of "
                f"{x.itemsize} bytes: copy its bytes before you view them as that dtype"
            )
        if x.size and 0 in steps and any(x is output for output in outputs):
            raise ValueError(f"{name} cannot write to a broadcast GPU array, whose elements share their memory")


def _check_limits(operands: Sequence[Any], shape: tuple[int, ...]) -> None:
    """None stands for an array that is yet to be made."""
    versions.check_broadcast(filter(is_device_array, operands), shape)
    array_bytes = 16 * (1 + len(shape))  # an address, a size, and a length and a stride for each axis
    size = sum(array_bytes if x is None or is_device_array(x) else 8 for x in operands) + 2 * array_bytes
    if size > _MOST_BYTES_OF_ARGUMENTS:
        raise Unsupported("a GPU's kernel has no room for so many arrays")


def _axes_like_numpy(arrays: Sequence[Any], order: str) -> list[int]:
    """The result's axes, outermost first. NumPy decides, on tiny stand-ins whose elements it never reads."""
    stand_ins: list[Any] = [
        np.lib.stride_tricks.as_strided(np.empty(1, x.dtype), [2 if n > 1 else 1 for n in x.shape], x.strides)
        for x in arrays
    ]
    if order == "A":
        order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
    flags: Any = [["readonly"]] * len(arrays) + [["writeonly", "allocate"]]
    dtypes: Any = [None] * len(arrays) + [BOOL]
    return axes_by_stride(np.nditer([*stand_ins, None], op_flags=flags, op_dtypes=dtypes, order=order).operands[-1])  # type: ignore[call-overload]


def _may_coincide(source: Any, target: Any) -> bool:
    """Whether, if they began at one address, each thread would read only the element that it writes."""
    same = all(getattr(source, name) == getattr(target, name) for name in ("shape", "strides", "itemsize"))
    return same and all(stride or length < 2 for length, stride in zip(target.shape, target.strides, strict=True))


def safe_from(source: Any, target: Any) -> Any:
    """An ElementwiseKernel checks no overlap."""
    if source is target or not may_overlap(source, target):
        return source
    return source if source.data.ptr == target.data.ptr and _may_coincide(source, target) else source.copy()


def hazards_of(inputs: Sequence[Any], outputs: Sequence[Any]) -> list[tuple[int, int, int, int, bool]]:
    """The fields of a `Hazard`, for each input array and each given output."""
    found = []
    for j, output in enumerate(outputs):
        for i, x in enumerate(inputs):
            if output is not None and is_device_array(x):
                (low, high), (out_low, out_high) = bounds_of(x), bounds_of(output)
                distance = x.data.ptr - output.data.ptr
                overlapping = distance + out_low - high, distance + out_high - low
                found.append((i, len(inputs) + j, *overlapping, _may_coincide(x, output)))
    return found


def on_device(device: int) -> contextlib.AbstractContextManager[Any]:
    cuda = sys.modules["cupy"].cuda
    return contextlib.nullcontext() if device == cuda.runtime.getDevice() else cuda.Device(device)


class GpuPlan(Plan):
    def __init__(
        self, graph: LoopGraph, explanation: Explanation, name: str, check_values: Check | None = None
    ) -> None:
        super().__init__(graph, explanation, check_values)
        self._name = name

    def _checked(self, inputs: list[Any], outputs: list[Any], where: Any) -> tuple[int, Any, list[Any], Shape]:
        """The device, the mask, all the arrays, and their common shape."""
        operands = (*inputs, *outputs, where)
        device, mask = device_of(self._name, operands), _mask(where)
        arrays = [x for x in operands if is_device_array(x)]
        shape = _common_shape(arrays, outputs)
        _check_addresses(self._name, arrays, outputs)
        _check_limits([*inputs, *outputs, mask], shape)
        versions.check_dtypes(self.output_dtypes)
        return device, mask, arrays, shape

    def check(self, inputs: list[Any], outputs: list[Any], where: Any = True) -> int:
        return math.prod(self._checked(inputs, outputs, where)[-1])

    def _typed(self, inputs: list[Any]) -> tuple[list[Any], tuple[bool, ...]]:
        """The inputs as a kernel takes them, and which are arrays."""
        array = sys.modules["cupy"].ndarray
        typed = [
            x if isinstance(x, array) else scalar(x, dtype) for x, dtype in zip(inputs, self.input_dtypes, strict=True)
        ]
        return typed, tuple([isinstance(x, array) for x in inputs])


class GpuMapPlan(RepeatingPlan, GpuPlan):
    def __init__(
        self, graph: LoopGraph, settings: Settings, explanation: Explanation, name: str, check_values: Check | None
    ) -> None:
        super().__init__(graph, explanation, name, check_values)
        self.kernels = Kernels(graph, name, settings)

    def first_launch(self, inputs: list[Any], outputs: list[Any], where: Any, order: int) -> Route | None:
        """Decides how to launch, and does. It gives no route if that took copies or views of the operands."""
        device, mask, arrays, shape = self._checked(inputs, outputs, where)
        with on_device(device):
            return self._run(device, inputs, outputs, mask, arrays, shape, _ORDERS[order])

    def _run(
        self, device: int, inputs: list[Any], outputs: list[Any], mask: Any, arrays: list[Any], shape: Shape, order: str
    ) -> Route | None:
        cupy = sys.modules["cupy"]
        if self.check_values and 0 not in shape:
            self.check_values(inputs, mask)
        given, are_arrays = self._typed(inputs)
        inputs, hazards = given, hazards_of(given, outputs)
        in_c_order = len(shape) < 2 or (order in "KC" and all(x.flags.c_contiguous for x in arrays))
        axes = None if in_c_order or all(x is not None for x in outputs) else _axes_like_numpy(arrays, order)
        axes = None if axes is None or axes == sorted(axes) else axes
        for index, output in enumerate(outputs):
            if output is None:
                outputs[index] = new_array(shape, self.output_dtypes[index], axes)
            else:
                inputs, mask = [safe_from(x, output) for x in inputs], safe_from(mask, output)

        width, in_memory = self.kernels.width(are_arrays), axes_by_stride(outputs[0])
        if found := mask is None and wide_layout(inputs, outputs, width):
            kernel, numbers, threads = self.kernels.wide(found[0]), found[1], -(-math.prod(shape) // width)
        elif mask is None and (in_c_order or in_memory == sorted(in_memory)):
            kernel, numbers, threads = self.kernels.strided(are_arrays, False), [], None
        else:
            # Neighbouring threads write neighbouring elements.
            operands = [*inputs, *(() if mask is None else (mask,)), *outputs]
            self.kernels.strided(are_arrays, mask is not None)(
                *[cupy.broadcast_to(x, shape).transpose(in_memory) if is_device_array(x) else x for x in operands]
            )
            return None
        route = Route(device, shape, axes, hazards, kernel, numbers, threads)
        route.run(inputs, outputs)
        return route if all(map(operator.is_, inputs, given)) else None
