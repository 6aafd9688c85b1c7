"""Compares a function in machine code with the same function in Python."""

import collections
import copy

from support.accelerated import assert_alike, behaviour, forced, namespace_of, outcomes


class Pair:
    """The function `f` of some source, plain and compiled. Unless it `is_exact`, the plain one has our bits."""

    def __init__(self, source, is_exact=True, **names):
        self.plain = namespace_of(source, not is_exact, **copy.deepcopy(names))
        self.ours = namespace_of(source, True, **copy.deepcopy(names))

    def check(self, *arguments):
        """Each gets its own copy of the arguments. Returns how often each outcome came, and its reasons."""
        with forced("written"):
            expected = behaviour(self.plain["f"], *copy.deepcopy(arguments))
        with forced("compiled"), outcomes() as seen:
            found = behaviour(self.ours["f"], *copy.deepcopy(arguments))
        assert_alike(found, expected)
        self.result = found.result
        return collections.Counter(detail if word == "not compiled" else word for word, detail in seen)


def assert_compiled(source, *arguments, is_exact=True, **names):
    """Machine code does all the work, with one entry."""
    seen = Pair(source, is_exact, **names).check(*arguments)
    assert seen["compiled"] == 1, seen
    assert not seen["undone"], seen


def assert_undone(source, *arguments, is_exact=True, **names):
    """Machine code meets something that only Python can do. Returns the result."""
    pair = Pair(source, is_exact, **names)
    seen = pair.check(*arguments)
    assert seen["undone"], seen
    return pair.result
