from typing import Any

class Settings:
    backend: str
    isa: str | None
    default_float: str
    threads: int
    explaining: bool
    plan_key: int

def current() -> Settings: ...
def set_for_process(named: dict[str, Any]) -> None: ...
def enter(named: dict[str, Any]) -> None: ...
def leave() -> None: ...
