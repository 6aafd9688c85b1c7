from contextvars import Token
from typing import Any

class Settings:
    backend: str
    isa: str | None
    default_float: str
    threads: int
    explaining: bool

def current() -> Settings: ...
def set_for_process(named: dict[str, Any]) -> None: ...
def enter(named: dict[str, Any]) -> Token[Any]: ...
def leave(token: Token[Any]) -> None: ...
