from collections.abc import Callable
from typing import Any, TypeAlias

from .guards import Guard
from .recipes import Recipe

_Observer: TypeAlias = Callable[[str, int, Any], None] | None

class Site(Guard):
    def __init__(self, recipe: Recipe) -> None: ...

class Declined(Exception): ...

def observe(function: _Observer) -> _Observer: ...
