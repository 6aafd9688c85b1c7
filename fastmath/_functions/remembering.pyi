from collections.abc import Callable
from typing import Any

from fastmath._core.explanation import Explanation
from fastmath._core.settings import Settings
from fastmath._core.tasks import Function, Task
from fastmath._executor.shortcuts import Shortcut

class Remembered:
    def __init__(self, shortcut: Shortcut, template: list[Any], largest: int) -> None: ...

class TaskWithShortcut(Task[Any]):
    def __init__(
        self,
        work: Callable[[], Any],
        explainer: Callable[[], Explanation],
        shortcut: Callable[[Settings], Remembered | None],
    ) -> None: ...

class Remembering(Function):
    def __init__(self) -> None: ...
    def _leave_to_numpy(self, numpys: Callable[..., Any], few: int, many_bools: int) -> None: ...
    def _is_left_to_numpy(self, x: object) -> bool: ...
