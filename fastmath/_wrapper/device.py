"""From CuPy's arrays to a GPU kernel: the device, broadcasting, allocation and overlap."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._backends import Unsupported
from .._backends.cuda import versions
from .._backends.cuda.folds import Folder
from .._backends.cuda.kernels import Kernels, scalar
from .._dtypes import BOOL, is_device_array
from .._layouts import broadcast_shapes, may_overlap, require_shape
from .explanation import Explanation
from .launch import Explained
from .settings import Settings, current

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


def keywords_for_cupy(name: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """CuPy's own ufuncs refuse some of NumPy's keywords, even at their defaults."""
    for keyword, default in (("where", True), ("order", "K"), ("signature", None)):
        if (value := keywords.get(keyword, default)) is not default and not (type(value) is str and value == default):
            raise TypeError(f"{name} of these dtypes is CuPy's own, which takes no `{keyword}=`")
    return {key: value for key, value in keywords.items() if key not in ("where", "order", "signature", "subok")}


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


def _check_limits(operands: Sequence[Any], shape: tuple[int, ...]) -> None:
    """None stands for an array that is yet to be made."""
    versions.check_broadcast(filter(is_device_array, operands), shape)
    array_bytes = 16 * (1 + len(shape))  # an address, a size, and a length and a stride for each axis
    size = sum(array_bytes if x is None or is_device_array(x) else 8 for x in operands) + 2 * array_bytes
    if size > _MOST_BYTES_OF_ARGUMENTS:
        raise Unsupported("a GPU's kernel has no room for so many arrays")


def _axes_by_stride(array: Any) -> list[int]:
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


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
    return _axes_by_stride(np.nditer([*stand_ins, None], op_flags=flags, op_dtypes=dtypes, order=order).operands[-1])  # type: ignore[call-overload]


def _safe_from(source: Any, target: Any) -> Any:
    """An ElementwiseKernel checks no overlap."""
    if source is target or not may_overlap(source, target):
        return source
    same = all(getattr(source, name) == getattr(target, name) for name in ("shape", "strides", "itemsize"))
    repeats = any(length > 1 and not stride for length, stride in zip(target.shape, target.strides, strict=True))
    return source if same and source.data.ptr == target.data.ptr and not repeats else source.copy()


class DevicePlan:
    """What `Plan` is to the CPU. Work goes to the current stream of the arrays' device."""

    def __init__(
        self, kernels: Kernels, name: str, explanation: Explanation, guard: Callable[[list[Any], Any], None] | None
    ) -> None:
        self.kernels, self.name, self.explanation, self.guard = kernels, name, explanation, guard
        self.input_dtypes, self.output_dtypes = kernels.input_dtypes, kernels.output_dtypes
        self._folders: dict[tuple[str, tuple[bool, ...]], Folder] = {}

    def launch(
        self, inputs: list[Any], outputs: list[Any], where: Any, order: str, settings: Settings, dry: bool
    ) -> None:
        """Fills in each output that is None. A dry launch only checks."""
        cupy, operands = sys.modules["cupy"], (*inputs, *outputs, where)
        device, mask = device_of(self.name, operands), _mask(where)
        arrays = [x for x in operands if isinstance(x, cupy.ndarray)]
        shape = _common_shape(arrays, outputs)
        _check_limits([*inputs, *outputs, mask], shape)
        versions.check_dtypes(self.output_dtypes)
        if settings.explaining:
            raise Explained(self.explanation)
        if dry:
            return
        if device == cupy.cuda.runtime.getDevice():
            self._run(inputs, outputs, mask, arrays, shape, order)
        else:
            with cupy.cuda.Device(device):
                self._run(inputs, outputs, mask, arrays, shape, order)

    def run(self, inputs: list[Any], outputs: list[Any], dry: bool) -> None:
        self.launch(inputs, outputs, True, "K", current(), dry)

    def fold(self, name: str, divisor: int, inputs: list[Any], shape: tuple[int, ...], axes: tuple[int, ...]) -> Any:
        """The one output's "sum", "min" or "max" along the axes, as one dimension."""
        device = device_of(self.name, inputs)
        _check_limits([*inputs, None, None, None], shape)
        if current().explaining:
            raise Explained(self.explanation)
        inputs, are_arrays = self._typed(inputs)
        if (name, are_arrays) not in self._folders:
            self._folders[name, are_arrays] = Folder(self.kernels.graph, name, are_arrays)
        with sys.modules["cupy"].cuda.Device(device):
            return self._folders[name, are_arrays](inputs, shape, axes, divisor)

    def _typed(self, inputs: list[Any]) -> tuple[list[Any], tuple[bool, ...]]:
        """The inputs as a kernel takes them, and which are arrays."""
        array = sys.modules["cupy"].ndarray
        typed = [
            x if isinstance(x, array) else scalar(x, dtype) for x, dtype in zip(inputs, self.input_dtypes, strict=True)
        ]
        return typed, tuple([isinstance(x, array) for x in inputs])

    def _run(
        self, inputs: list[Any], outputs: list[Any], mask: Any, arrays: list[Any], shape: tuple[int, ...], order: str
    ) -> None:
        cupy = sys.modules["cupy"]
        if self.guard and 0 not in shape:
            self.guard(inputs, mask)
        inputs, are_arrays = self._typed(inputs)
        in_c_order = len(shape) < 2 or (order in "KC" and all(x.flags.c_contiguous for x in arrays))
        for index, output in enumerate(outputs):
            if output is not None:
                inputs, mask = [_safe_from(x, output) for x in inputs], _safe_from(mask, output)
            elif in_c_order:
                outputs[index] = cupy.empty(shape, self.kernels.output_dtypes[index])
            else:
                axes = _axes_like_numpy(arrays, order)
                packed = cupy.empty([shape[axis] for axis in axes], self.kernels.output_dtypes[index])
                outputs[index] = packed.transpose([axes.index(axis) for axis in range(len(axes))])

        operands = [*inputs, *(() if mask is None else (mask,)), *outputs]
        if not in_c_order:
            # Neighbouring threads then write neighbouring elements.
            axes = _axes_by_stride(outputs[0])
            operands = [
                cupy.broadcast_to(x, shape).transpose(axes) if isinstance(x, cupy.ndarray) else x for x in operands
            ]
        if mask is None and self._run_wide(operands, are_arrays):
            return
        self.kernels.strided(are_arrays, mask is not None)(*operands)

    def _run_wide(self, operands: list[Any], are_arrays: tuple[bool, ...]) -> bool:
        kernel, width = self.kernels.wide(are_arrays)
        count = operands[-1].size
        for x in operands:
            # The kernel takes each array's address, and CuPy gives the element of a 0-d one by value.
            if not isinstance(x, np.generic) and (
                x.size != count or not x.ndim or not x.flags.c_contiguous or x.data.ptr % (width * x.itemsize)
            ):
                return False
        first_output = len(are_arrays)
        kernel(*operands[:first_output], np.int64(count), *operands[first_output:], size=-(-count // width))
        return True
