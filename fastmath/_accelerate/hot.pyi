from collections.abc import Callable
from typing import Any

class Hot:
    listing: bytes
    kind: str
    operation_count: int
    is_nested: bool
    heat: float
    is_missing: bool
    def __init__(self, listing: bytes, kind: str, operation_count: int, is_nested: bool) -> None: ...

class Runner: ...

def serve(
    make_runner: Callable[[Hot, bool], Runner | None], asks_for_code_at_once: Callable[[], bool], ndarray: Any
) -> None: ...
