"""Where the passes over an array run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from .._dtypes import DType, is_device_array
from .._wrapper import settings
from .._wrapper.explanation import Explanation
from .._wrapper.launch import Explained
from . import cpu
from .binning import Binning
from .inputs import Array, is_chunked
from .ranges import Range


class Device(Protocol):
    """The passes. They take the device's arrays, and give their small results on the host.

    Dask's totals are not computed yet, so they are only to be passed to `finish`. That gives `function(*totals)`, which
    has the shape and dtype given, as one of the device's arrays.
    """

    def find_range(self, arrays: Sequence[Array], magnitudes: bool = False, finite_only: bool = False) -> Range: ...
    def count(self, binning: Binning, arrays: Sequence[Array]) -> Any: ...
    def weigh(self, binning: Binning, x: Array, weights: Array, summed: DType) -> Any: ...
    def finish(
        self, function: Callable[..., Any], totals: Sequence[Any], shape: tuple[int, ...], dtype: DType
    ) -> Any: ...
    def explain(self, arrays: Sequence[Array], result: DType, bins: bool) -> Explanation: ...
    def to_device(self, x: Any) -> Any: ...
    def to_host(self, x: Any) -> Any: ...


def device_of(name: str, arrays: Sequence[Array]) -> Device:
    if any(map(is_chunked, arrays)):
        from . import chunks

        return chunks
    if not any(map(is_device_array, arrays)):
        return cpu

    from .._wrapper import device
    from .gpu import Gpu

    return Gpu(device.device_of(name, arrays))


def stop_if_explaining(device: Device, arrays: Sequence[Array], result: DType, bins: bool = True) -> None:
    if settings.current().explaining:
        raise Explained(device.explain(arrays, result, bins))


def stop_if_explaining_numpy(why: str) -> None:
    if settings.current().explaining:
        raise Explained(Explanation("numpy", None, 1, None, why))
