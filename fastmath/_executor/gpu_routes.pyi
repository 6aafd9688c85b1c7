from collections.abc import Iterable
from typing import Any

from fastmath._core.dtypes import DType
from fastmath._core.layouts import Shape
from fastmath._executor.plans import Plan

def new_array(shape: Shape, dtype: DType, axes: list[int] | None) -> Any: ...

class Route:
    def __init__(
        self,
        device: int,
        shape: Shape,
        axes: list[int] | None,
        hazards: Iterable[tuple[int, int, int, int, bool]],
        kernel: Any,
        numbers: list[Any],
        threads: int | None,
    ) -> None: ...
    def run(self, inputs: list[Any], outputs: list[Any]) -> None: ...

class RepeatingPlan(Plan): ...
