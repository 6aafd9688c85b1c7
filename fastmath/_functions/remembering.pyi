from collections.abc import Callable
from typing import Any

from fastmath._core.explanation import Explanation
from fastmath._core.settings import Settings
from fastmath._core.tasks import Function, Task

class Shortcut:
    def __init__(self, template: list[Any], launches: list[Any], results: tuple[int, ...], largest: int) -> None: ...

class TaskWithShortcut(Task[Any]):
    def __init__(
        self,
        work: Callable[[], Any],
        explainer: Callable[[], Explanation],
        shortcut: Callable[[Settings], Shortcut | None],
    ) -> None: ...

class Remembering(Function):
    def __init__(self) -> None: ...
    def _leave_to_numpy(self, numpys: Callable[..., Any], few: int, many_bools: int) -> None: ...
    def _is_left_to_numpy(self, x: object) -> bool: ...
