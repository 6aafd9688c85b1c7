from collections.abc import Callable
from typing import Any

from fastmath._core.cache import Cache
from fastmath._core.tasks import Function, Task
from fastmath._executor.computation import Computation
from fastmath._ops.registry import Op

class ComputationTask(Task[Any]):
    def __init__(self, computation: Computation, state: list[Any], out: Any) -> None: ...

class ReductionBase(Function):
    _computations: Cache[Computation]
    def __init__(self, op: Op, numpys: Callable[..., Any] | None) -> None: ...
    def _is_numpys_faster(self, x: object) -> bool: ...
    def _as_pairs(self, x: Any) -> Any: ...

def as_complex(pair: Any, model: Any) -> Any: ...
