"""xarray's arrays and datasets."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import xarray


def call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    join = xarray.get_options()["arithmetic_join"]
    return xarray.apply_ufunc(function, *arguments, join=join, dataset_join=join, dask="allowed")
