"""What a site does, as plain data: steps in the order in which Python would take them.

Step number i puts its value in register i. Constants and arguments are there from the start.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal[
    "constant", "argument", "global", "attribute", "method", "item", "build", "operator", "call", "update", "store",
    "release",
]  # fmt: skip


class Instruction(NamedTuple):
    """One step of a recipe.

    ========= ================================================== ================================================
    kind      inputs                                             detail
    ========= ================================================== ================================================
    constant                                                     its value
    argument                                                     whether it is a result that has no name
    global                                                       the name, and whether it is outside any function
    attribute the owner                                          the name
    method    the owner                                          the name, which a call is about to use
    item      the owner and the key
    build     the parts                                          "slice", "tuple" or "list"
    operator  one or two operands                                the name of its special method
    call      the callee, a method's owner, and the arguments    the keywords, and whether there is such an owner
    update    the target, the value, any owner, an item's key    an operator's name, and an attribute's or None
    store     the value, the owner and the key
    release   a variable's old value, which may be freed here
    ========= ================================================== ================================================
    """

    kind: Kind
    inputs: tuple[int, ...] = ()
    detail: Any = None
    #: Whether the same operator or call, as written, gives our bits. If not, a site must not either.
    may_be_ours: bool = True


class Recipe(NamedTuple):
    #: A pickled tuple of `Instruction`s. Most sites never meet a large array, and so never open it.
    steps: bytes
    #: The registers that it returns.
    results: tuple[int, ...]
    #: The positions of the arguments that Python has computed, and so must not compute again.
    computed: tuple[int, ...]
    #: 0 in a released pickle, whose steps meant something else.
    first_line: int = 0
    last_line: int = 0
    #: Whether it is a run of assignments.
    is_run: bool = False
