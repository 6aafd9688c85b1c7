from typing import Any

from fastmath._graph.strides import Strides
from fastmath._passes.outline import Outline

class Layouts:
    def __init__(self, outline: Outline) -> None: ...
    def for_call(self, state: list[Any]) -> tuple[Strides | None, ...] | None: ...

def laid_out(results: Any, wanted: tuple[Strides | None, ...]) -> Any: ...
