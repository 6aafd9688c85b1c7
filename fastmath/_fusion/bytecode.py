"""A code object's instructions, in one spelling for every version of Python."""

from __future__ import annotations

import dis
import math
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_SYNONYMS = {
    **dict.fromkeys(("LOAD_FAST_CHECK", "LOAD_FAST_BORROW"), "LOAD_FAST"),
    **dict.fromkeys(("LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"), "LOAD_CONST"),
    "LOAD_METHOD": "LOAD_ATTR",
    "CALL_KW": "CALL",
}
_PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
_JUMPS = frozenset((*dis.hasjrel, *dis.hasjabs))
#: In instructions. It keeps the reading of a long body linear.
_LONGEST_CALL = 200


class Instruction(NamedTuple):
    #: An opcode's name. ``+=`` and its like are "INPLACE_OP", and a store to a `nonlocal` name is "STORE_NONLOCAL".
    name: str
    #: For "CALL", how many arguments are positional, and how many entries of the stack all of them take.
    argument: Any
    #: On the depth of the stack.
    effect: int
    is_target: bool = False
    jumps: bool = False


def _translated(code: types.CodeType) -> Iterator[Instruction]:
    keywords: Any = ()
    previous, is_target, effect = None, False, 0
    for each in dis.get_instructions(code):
        name, argument, is_target = each.opname, each.argval, is_target or each.is_jump_target
        effect += dis.stack_effect(each.opcode, each.arg, jump=False)
        if name == "KW_NAMES":
            keywords = code.co_consts[each.arg or 0]
        if name in ("EXTENDED_ARG", "NOP", "PRECALL", "KW_NAMES"):
            continue
        if name == "CALL":
            argument, keywords = (argument - len(keywords), argument), ()
        elif name == "CALL_KW":
            argument = argument - len(previous or ()), argument + 1
        elif name == "LOAD_COMMON_CONSTANT" and sys.version_info < (3, 15):
            argument = None  # it is a built-in, of which `dis` gives only the number
        elif name == "BINARY_OP":
            name = "BINARY_SUBSCR" if each.argrepr == "[]" else "INPLACE_OP" if each.argrepr.endswith("=") else name
        elif name in ("STORE_DEREF", "DELETE_DEREF") and argument in code.co_freevars:
            name = "STORE_NONLOCAL"
        if name in _PAIRS:
            for half, local in zip(_PAIRS[name], argument, strict=True):
                yield Instruction(half, local, 1 if half == "LOAD_FAST" else -1, is_target)
                is_target = False
        else:
            yield Instruction(_SYNONYMS.get(name, name), argument, effect, is_target, each.opcode in _JUMPS)
        previous, is_target, effect = each.argval, False, 0


def instructions_of(code: types.CodeType) -> list[Instruction]:
    """Two last ones that do nothing let a reader look ahead."""
    return [*_translated(code), *[Instruction("NOP", None, 0)] * 2]


def call_of(instructions: Sequence[Instruction], after: int) -> tuple[float, int | None]:
    """How the value is called that was loaded just before the instruction `after`.

    It gives the number of positional arguments and the place of the call, or infinity and None if that is not plain.
    """
    above = 0
    # From Python 3.13 the spare entry of a call follows its callee.
    after += sys.version_info >= (3, 13) and instructions[after].name == "PUSH_NULL"
    for at in range(after, min(after + _LONGEST_CALL, len(instructions))):
        each = instructions[at]
        if each.name == "CALL" and each.argument[1] == above and not each.is_target:
            return each.argument[0], at
        above += each.effect
        if each.jumps or each.is_target or above < 0:
            break
    return math.inf, None


def is_at_operator(frame: types.FrameType) -> bool:
    """Whether what it is waiting for is an operator, and not a call."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("BINARY_OP", "COMPARE_OP")
