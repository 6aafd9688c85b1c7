from collections.abc import Callable, Container, Sequence
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal[
    "global", "attribute", "item", "call", "launch", "release", "refuse", "is", "type", "array", "equals"
]
Trait: TypeAlias = Literal["stores", "helpers", "outer"]

class Step:
    target: int
    sources: tuple[int, ...]
    is_early: bool
    def __init__(
        self, kind: Kind, target: int, sources: Sequence[int], detail: Any, line: int = 0, is_early: bool = True
    ) -> None: ...

class Run:
    registers: list[Any]
    largest: int
    def __init__(self, registers: list[Any], lines: list[tuple[int, int]], last_line: int) -> None: ...
    def first(self, walk: Callable[[], tuple[list[Step], list[int]]]) -> Run: ...
    def take(self, step: Step) -> bool: ...
    def require_commit(self) -> None: ...

class Program:
    def __init__(
        self,
        steps: Sequence[Step],
        template: list[Any],
        lines: list[tuple[int, int]],
        last_line: int,
        results: Sequence[int],
        traits: Container[Trait],
    ) -> None: ...

def make_tuple(*parts: Any) -> tuple[Any, ...]: ...
def make_list(*parts: Any) -> list[Any]: ...
def require_unwatched(has_statements: bool, has_helpers: bool) -> None: ...
