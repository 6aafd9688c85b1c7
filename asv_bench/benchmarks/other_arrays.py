"""What another library's array adds to a call. "ndarray" is the direct call to compare with."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

import fastmath as fm

WRAPPERS = {
    "ndarray": lambda x: x,
    "Series": lambda x: import_module("pandas").Series(x),
    "nullable Series": lambda x: import_module("pandas").Series(x, dtype="Float64").mask(x > 1.99),
    "DataFrame": lambda x: import_module("pandas").DataFrame(x.reshape(-1, 8)),
    "DataArray": lambda x: import_module("xarray").DataArray(x, {"t": np.arange(x.size)}),
    "masked array": lambda x: np.ma.masked_greater(x, 1.99),
    "Pint": lambda x: import_module("pint").Quantity(x),
    "Astropy": lambda x: import_module("astropy.units").Quantity(x),
    "sparse": lambda x: import_module("scipy.sparse").csr_array(x.reshape(8, -1)),
    "tensor": lambda x: import_module("torch").from_numpy(x),
}


@fm.fuse
def entropy(x: Any) -> Any:
    return x * fm.log1p(x)


def wrapped(wrap: Any, count: int) -> Any:
    try:
        return wrap(np.random.default_rng(0).uniform(1, 2, count))
    except ImportError as error:
        raise NotImplementedError(error) from None  # asv then skips it


class OtherArrays:
    params = (list(WRAPPERS), (8, 1 << 20))
    param_names = ("array", "count")

    def setup(self, array: str, count: int) -> None:
        self.x = wrapped(WRAPPERS[array], count)

    def time_log1p(self, array: str, count: int) -> None:
        fm.log1p(self.x)

    def time_fused(self, array: str, count: int) -> None:
        entropy(self.x)


class Autograd:
    def setup(self) -> None:
        self.x = wrapped(WRAPPERS["tensor"], 1 << 20).requires_grad_()

    def time_forward_and_backward(self) -> None:
        entropy(self.x).sum().backward()


class Dask:
    """On its threads. The scoreboard uses a cluster."""

    def setup(self) -> None:
        self.x = wrapped(lambda x: import_module("dask.array").from_array(x, 1 << 20, name=False), 1 << 23)

    def time_fused(self) -> None:
        entropy(self.x).sum().compute()

    def time_histogram(self) -> None:
        fm.histogram(self.x, 100)[0].compute()
