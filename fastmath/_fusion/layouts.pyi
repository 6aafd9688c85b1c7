from typing import Any

from fastmath._fusion.traced import Traced
from fastmath._graph.strides import Strides

class Layouts:
    def __init__(self, traced: Traced) -> None: ...
    def for_call(self, state: list[Any]) -> tuple[Strides | None, ...] | None: ...

def laid_out(results: Any, wanted: tuple[Strides | None, ...]) -> Any: ...
