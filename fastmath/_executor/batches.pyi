from typing import Any

from fastmath._core.settings import Settings
from fastmath._executor.plans import Plan

LEAST_SIZE: int

class Batch:
    def __init__(self, settings: Settings) -> None: ...
    def launch(self, plan: Plan, inputs: list[Any], outputs: list[Any]) -> None: ...
    def flush(self) -> None: ...
