"""What a site does, as plain data: steps in the order in which Python would take them.

Step number i puts its value in register i. Constants and arguments are there from the start.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal[
    "constant", "argument", "global", "attribute", "method", "item", "build", "operator", "call", "update", "store"
]


class Instruction(NamedTuple):
    """
    ========= ================================================== ================================================
    kind      inputs                                             detail
    ========= ================================================== ================================================
    constant                                                     its value
    argument                                                     whether it is a result that has no name
    global                                                       the name
    attribute the owner                                          the name
    method    the owner                                          the name, which a call is about to use
    item      the owner and the key
    build     the parts                                          "slice", "tuple" or "list"
    operator  one or two operands                                the name of its special method
    call      the callee, a method's owner, and the arguments    the keywords, and whether there is such an owner
    update    the target and the value                           as for an operator, which works in place
    store     the value, the owner, and an item's key            None, or the name of an attribute
    ========= ================================================== ================================================
    """

    kind: Kind
    inputs: tuple[int, ...] = ()
    detail: Any = None


class Recipe(NamedTuple):
    steps: tuple[Instruction, ...]
    #: The registers that it returns.
    results: tuple[int, ...]
    #: For a run of assignments, its last line. A run may decline, and must have changed nothing if it does.
    last_line_of_run: int = 0
