"""A region, or the body of a helper function, as plain data. It is made of tuples that begin with their kind.

=========== =========================================== ======================================================
Expression  Its other fields
=========== =========================================== ======================================================
constant    the value
variable    the name
global      the name, and whether outside any function
cell        the name                                    It is a variable of a function around the helper.
attribute   the owner, and the name
item        the owner, and the key
slice       the start, the stop and the step
tuple, list each element
operator    the name, the operands, a `Site`            It is named as its special method is.
call        the function, the arguments, the keywords,  The keywords name the last arguments.
            and a `Site`
choice      the test, and two expressions               It is ``a if test else b``.
first       a truth, and some expressions               It is `or` with True, and `and` with False.
opaque                                                  Only Python can evaluate it.
=========== =========================================== ======================================================

=========== =========================================== ======================================================
Statement
=========== =========================================== ======================================================
assign      the target, and the value                   A target is a name, or a tuple of targets.
store       the value, the owner, and the key
update      the target, the name, the value, a `Site`   The target is a variable, an attribute or an item.
release     a variable's old value                      An assignment may free that here.
return      the value
if          the test, and two tuples of statements      A test is an expression, or else ("not", test),
                                                        ("and", *tests), ("or", *tests), ("is", x, constant)
                                                        or ("equals", x, constant).
opaque
=========== =========================================== ======================================================
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

Form: TypeAlias = tuple[Any, ...]
#: An operation's line, and whether the same operation as written gives our bits. If not, a region must not either.
Site: TypeAlias = tuple[int, bool]


class Block(NamedTuple):
    """What a region does."""

    #: The variables that it is given. A part that Python has computed is one too.
    parameters: tuple[str, ...]
    statements: tuple[Form, ...]
    #: The variables whose values it gives, in order. The empty name is what it returns.
    results: tuple[str, ...]
    #: Those of its variables that a helper or an attribute could also reach, as a global's can.
    exposed: tuple[str, ...]
    #: The parameters that are results with no name, which NumPy may write over.
    unnamed: tuple[str, ...]
    #: How many operations it has. A call of a helper or of a composite counts as two.
    operation_count: int
    #: Whether it is one operator, perhaps with a store, and so gains little but threads.
    is_slight: bool
    #: 0 if it is within one statement.
    last_line: int


class Body(NamedTuple):
    """What a function does, for the regions that call it."""

    positional: tuple[str, ...]
    positional_only_count: int
    keyword_only: tuple[str, ...]
    statements: tuple[Form, ...]
