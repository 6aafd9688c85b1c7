"""The code that a function had before `accelerate` rewrote it, for whatever reads bytecode."""

from __future__ import annotations

from types import CodeType


class Original:
    """The last constant of rewritten code. Code itself would be taken there for a nested function."""

    def __init__(self, code: CodeType) -> None:
        self.code = code


def original_of(code: CodeType) -> CodeType:
    return code.co_consts[-1].code if code.co_consts and type(code.co_consts[-1]) is Original else code
