from typing import Any

class Shortcut:
    launch_count: int
    def __init__(self, steps: list[Any], results: tuple[int, ...], is_tuple: bool) -> None: ...
