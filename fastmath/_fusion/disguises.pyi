from collections.abc import Callable
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)

def removable(template: _Class) -> _Class: ...
def make_plain(x: object) -> None: ...

class BinaryOperator:
    def __init__(self, operate: Callable[[Any, Any, bool, bool], Any]) -> None: ...
