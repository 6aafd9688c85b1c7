"""Hot code as plain data, with its control flow. It is made of tuples that begin with their kind.

============= ========================================== ======================================================
Expression    Its other fields
============= ========================================== ======================================================
constant      the value
variable      the name
global        the name
cell          the name                                   It is a variable of a function around this one.
attribute     the owner, and the name
item          the owner, and the key
slice         the start, the stop and the step
tuple, list   each element
operator      the name, the operands, whether it is ours It is named as in Python's `operator`, less any `_`.
                                                         "in_set" has a tuple for a set of constants.
chain         the names of comparisons, and the operands
and, or       each operand
choice        the test, and two values
call          the function, the arguments, the keywords, The keywords name the last arguments. A spelling is
              and the spelling                           "namesake", "drawing" or "", as the call is wrapped.
comprehension a `for`, with a `collect` inside it
generator     a comprehension                            It is a call's one argument.
opaque                                                   Only Python can evaluate it.
============= ========================================== ======================================================

============= ========================================== ======================================================
Statement
============= ========================================== ======================================================
assign        the targets, and the value                 A target has the form of the expression that reads it.
update        the target, the name, the value, whether
              it is ours
evaluate      the expression
if            the test, and two tuples of statements
for           the target, the iterable, the body, and
              the `else`
while         the test, the body, and the `else`
return        the value
collect       the next element of a comprehension
break, continue, opaque
============= ========================================== ======================================================
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from .forms import Form


class Listing(NamedTuple):
    """A loop, some statements inside one, or a function."""

    kind: Literal["for", "while", "block", "function"]
    statements: tuple[Form, ...]
    #: All the variables and cells that it names.
    variables: tuple[str, ...]
    #: Whether its variables are a module's.
    is_top_level: bool
    #: These three are a function's parameters.
    positional: tuple[str, ...] = ()
    positional_only_count: int = 0
    keyword_only: tuple[str, ...] = ()
