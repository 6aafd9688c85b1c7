from collections.abc import Callable, Sequence
from typing import Any

from fastmath._core.tasks import Function
from fastmath._fusion.frozen import Frozen
from fastmath._fusion.survey import Survey
from fastmath._fusion.traced import Traced
from fastmath._ops.builder import Powers

class Fused(Function):
    _function: Callable[..., Any]
    def __init__(
        self,
        function: Callable[..., Any],
        keywords: tuple[str, ...] = (),
        powers: Powers = "numpy",
    ) -> None: ...
    def __call__(self, /, *arguments: Any, out: Any = None, req: str = "write", **named: Any) -> Any: ...
    def _with_powers(self, powers: Powers) -> Fused: ...
    def _survey(self, arguments: Sequence[Any]) -> Survey: ...
    def _prepare(self, arguments: Sequence[Any], must_trace: bool = False) -> tuple[Traced, list[Any]]: ...
    def _freeze(self, arguments: Sequence[Any], must_trace: bool) -> Frozen: ...
