"""What `fuse` trusts, and what a code object reads and writes outside itself.

Anything that is not listed here makes a body run unfused. So a new opcode costs speed, and never a wrong result.
"""

from __future__ import annotations

import builtins
import cmath
import functools
import inspect
import math
import numbers
import operator
import types
import weakref
from typing import Any, Literal, NamedTuple, TypeAlias

from .._core.own_numpy import np
from .._core.tasks import Function
from .._functions import options
from .._functions.elementwise import PUBLIC
from .._functions.extremes import minmax
from .._functions.gelu import gelu
from .._ops.binding import binding_of
from .._ops.identities import is_numpys_ufunc, is_original, numpys_op, numpys_ufunc_for
from .._ops.registry import ANY, METHODS
from . import scipy_ufuncs
from .bytecode import Instruction, call_of, instructions_of

#: As an entry of the registry has its `effect`.
Trust: TypeAlias = Literal["makes", "reads", "writes"]

#: Each works on the stack and the function's own variables alone, or is followed up by `_Reader`.
_OPCODES = frozenset(
    """
    BEFORE_WITH BINARY_OP BINARY_SLICE BINARY_SUBSCR BUILD_CONST_KEY_MAP BUILD_LIST BUILD_MAP BUILD_SET BUILD_SLICE
    BUILD_STRING BUILD_TUPLE CALL CALL_FUNCTION_EX CALL_INTRINSIC_1 COMPARE_OP CONTAINS_OP CONVERT_VALUE COPY
    COPY_FREE_VARS DELETE_DEREF DELETE_FAST DICT_MERGE DICT_UPDATE END_FOR FORMAT_SIMPLE FORMAT_VALUE FORMAT_WITH_SPEC
    FOR_ITER GET_ITER GET_LEN INPLACE_OP IS_OP JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT JUMP_FORWARD
    JUMP_IF_FALSE_OR_POP JUMP_IF_TRUE_OR_POP LIST_APPEND LIST_EXTEND LIST_TO_TUPLE LOAD_ASSERTION_ERROR LOAD_ATTR
    LOAD_CLOSURE LOAD_CONST LOAD_DEREF LOAD_FAST LOAD_FAST_AND_CLEAR LOAD_GLOBAL LOAD_SPECIAL MAKE_CELL MAKE_FUNCTION
    MAP_ADD MATCH_CLASS MATCH_KEYS MATCH_MAPPING MATCH_SEQUENCE NOP NOT_TAKEN POP_EXCEPT POP_ITER
    POP_JUMP_BACKWARD_IF_FALSE POP_JUMP_BACKWARD_IF_NONE POP_JUMP_BACKWARD_IF_NOT_NONE POP_JUMP_BACKWARD_IF_TRUE
    POP_JUMP_FORWARD_IF_FALSE POP_JUMP_FORWARD_IF_NONE POP_JUMP_FORWARD_IF_NOT_NONE POP_JUMP_FORWARD_IF_TRUE
    POP_JUMP_IF_FALSE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE POP_JUMP_IF_TRUE POP_TOP PUSH_EXC_INFO PUSH_NULL
    RAISE_VARARGS RERAISE RESUME RETURN_CONST RETURN_GENERATOR RETURN_VALUE SET_ADD SET_FUNCTION_ATTRIBUTE SET_UPDATE
    STORE_DEREF STORE_FAST SWAP TO_BOOL UNARY_INVERT UNARY_NEGATIVE UNARY_NOT UNARY_POSITIVE UNPACK_EX UNPACK_SEQUENCE
    WITH_EXCEPT_START YIELD_VALUE
    """.split()  # noqa: SIM905
)
#: Trusted only in a body that holds nothing from outside that they could change.
_WRITING_OPCODES = frozenset(("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"))
#: What the others mean, for `explain`.
_MEANINGS = {
    **dict.fromkeys(("STORE_GLOBAL", "DELETE_GLOBAL"), "it assigns to a global name"),
    **dict.fromkeys(("STORE_ATTR", "DELETE_ATTR"), "it assigns to an attribute"),
    "STORE_NONLOCAL": "it assigns to a nonlocal name",
    "IMPORT_NAME": "it imports a module",
    "LOAD_BUILD_CLASS": "it defines a class",
}
#: Their results are new objects, which an operator in place may then change.
_CONTAINER_OPCODES = frozenset(("BUILD_LIST", "LIST_APPEND", "LIST_EXTEND", "BUILD_MAP", "BUILD_CONST_KEY_MAP"))
_FRESH_OPCODES = _CONTAINER_OPCODES | {"BINARY_OP", "INPLACE_OP", "COMPARE_OP", "LOAD_CONST", "UNARY_NEGATIVE"}

# Beside those of the registry, these callables' results follow from their arguments, and they cannot tell a tracer from
# what that stands for. A callable with an `out` parameter writes if it may be given one.
_OF_PYTHON: dict[Trust, dict[Any, str]] = {
    "makes": {
        builtins: "abs bool complex divmod float int len list pow round",
        **{module: " ".join(dir(module)) for module in (math, cmath)},
    },
    "reads": {
        builtins: """all any dict enumerate filter format frozenset isinstance iter map max min next range repr
            reversed set slice sorted str sum tuple zip""",
        functools: "partial reduce",
        numbers: "Complex Integral Number Rational Real",
        operator: """abs add and_ contains eq floordiv ge getitem gt index inv invert le lshift lt mod mul ne neg not_
            or_ pos pow rshift sub truediv truth xor""",
    },
    "writes": {operator: "iadd iand ifloordiv ilshift imod imul ior ipow irshift isub itruediv ixor setitem"},
}
#: CuPy's functions that only call a method or a ufunc, and so work on a tracer.
_OF_CUPY = frozenset(("amax", "amin", "clip", "mean", "std", "sum", "var", "where"))
#: The place of `out` in those of the above that have one, but no signature to read before NumPy 2.4.
_BEFORE_OUT_IN_C = {"concatenate": 2, "dot": 2}

#: The attributes of arrays, lists, dictionaries and sets that change nothing, each with the most positional arguments
#: for which that holds. The next is an `out`.
HARMLESS_ATTRIBUTES: dict[str, float] = {
    **dict.fromkeys(("T", "diagonal", "dtype", "item", "itemsize", "mT", "nbytes", "tolist", "view"), math.inf),
    **dict.fromkeys(("count", "get", "index", "items", "keys", "values"), math.inf),
    **{name: math.inf if op.method == ANY else op.method or 0 for name, op in METHODS.items()},
}
#: The keywords with which a trusted callable writes to an argument.
_WRITING_KEYWORDS = frozenset(("out", "overwrite_input"))
_LIST_METHODS = frozenset(name for name in dir(list) if not hasattr(np.ndarray, name))

Access: TypeAlias = tuple[Literal["item", "attribute"], Any]


@functools.cache
def _callables() -> dict[int, tuple[Any, Trust]]:
    """By `id`, each with the callable itself, so that no other object can come to have that."""
    found: list[tuple[Any, Trust]] = [(x, "makes") for x in (*PUBLIC.values(), gelu, minmax)]
    found.append((options.options, "reads"))
    for trust, names_by_module in _OF_PYTHON.items():
        for module, names in names_by_module.items():
            named = {name: getattr(module, name) for name in names.split()}
            found += [(x, trust) for name, x in named.items() if is_original(x, module.__name__, name)]
    return {id(x): (x, trust) for x, trust in found}


def trust_in(x: object) -> Trust | None:
    """A callable's effect, if it is known. Other ufuncs than NumPy's own may wrap any Python function."""
    if op := x._op if issubclass(type(x), Function) else numpys_op(x):  # type: ignore[attr-defined]
        return None if op.home and not op.build and op.library else op.effect
    if is_numpys_ufunc(x) or scipy_ufuncs.is_ours_too(x):
        return "makes"
    if numpys_ufunc_for(x) or (
        type(x) is types.FunctionType and x.__name__ in _OF_CUPY and is_original(x, "cupy", x.__name__)
    ):
        return "makes"
    if type(x) is type and issubclass(x, BaseException) and x.__module__ == "builtins":
        return "reads"
    return _callables().get(id(x), (None, None))[1]


@functools.lru_cache(maxsize=None, typed=True)  # ours are equal to NumPy's
def arguments_before_out(function: Any) -> float:
    """How many positional arguments a trusted callable takes before one that it writes to.

    It is finite for one that takes such an argument only by name, since ``**named`` counts as infinitely many.
    """
    if isinstance(function, np.ufunc) or numpys_ufunc_for(function):
        return int(function.nin)
    if (op := numpys_op(function)) and op.is_reduction:
        signature = binding_of(op).signature
    elif isinstance(function, Function) or type(inspect.unwrap(function)) is types.FunctionType:
        signature = inspect.signature(function)
    else:
        return _BEFORE_OUT_IN_C.get(function.__name__, math.inf)
    for position, parameter in enumerate(signature.parameters.values()):
        if parameter.name in _WRITING_KEYWORDS or parameter.kind is parameter.VAR_KEYWORD:
            return position
    return math.inf


def is_field(x: object) -> bool:
    """Whether it is a field of a class with slots, or of a named tuple."""
    return isinstance(x, types.MemberDescriptorType) or type(x).__name__ == "_tuplegetter"


def is_trusted_decorator(function: types.FunctionType) -> bool:
    """Whether it is what `np.errstate` or `fm.options` made of the function that it wraps."""
    decorators = (np.errstate(), options.options())
    held = {type(cell.cell_contents) for cell in function.__closure__ or ()}
    return any(type(each) in held and each(len).__code__ is function.__code__ for each in decorators)


class Read(NamedTuple):
    """A name from outside the function, with the attributes and constant subscripts that follow it."""

    is_global: bool
    name: str
    path: tuple[Access, ...]
    #: If it is called at once, with how many positional arguments. Otherwise infinity.
    argument_count: float
    #: Whether the result of that call may later be updated in place.
    result_is_updated: bool
    #: Whether it is the right operand of `is`.
    is_compared: bool
    #: The parameter that is the call's one argument, as in ``type(scale)``.
    parameter: str | None
    #: The call's last argument, if that is a constant or an outside name, as in ``getattr(x, name)``.
    last_argument: Any = None


class Summary(NamedTuple):
    """What a code object does, with those nested in it."""

    reads: tuple[Read, ...]
    #: The attributes of values that have no outside name, each with the most positional arguments that it is given.
    attributes: dict[str, float]
    #: Whether it may change a list or an array that it did not make, and whether it may name an `out`.
    writes: bool
    names_out: bool
    #: Whether `is` may meet a tracer on its right.
    compares_identity: bool
    #: Why it is not trusted.
    obstacle: str | None
    #: The variables on which it calls a method that lists have and arrays lack.
    lists: frozenset[str]


class _Reader:
    def __init__(self, code: types.CodeType, outside: frozenset[str]) -> None:
        """`outside` are the cells that belong to no code object that is being read."""
        self.code, self.instructions, self.outside = code, instructions_of(code), outside
        self.reads: list[Read] = []
        self.attributes: dict[str, float] = {}
        constants = (x for each in code.co_consts for x in (each if type(each) is tuple else (each,)))
        self.names_out = any(type(x) is str and x in _WRITING_KEYWORDS for x in constants)
        self.lists: set[str] = set()
        self.writes = self.compares_identity = False
        self.obstacle: str | None = None
        #: Each read's number, by the place of its call and by that of its last instruction.
        self._calls: dict[int | None, int] = {}
        self._ends: dict[int, int] = {}
        stores = [at for at, each in enumerate(self.instructions) if each.name in ("STORE_FAST", "STORE_DEREF")]
        self._stored = {self.instructions[at].argument for at in stores}
        self._updated = {self.instructions[at].argument for at in stores if self._before(at).name == "INPLACE_OP"}
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        is_made = {
            at: self._before(at).name in _CONTAINER_OPCODES and not self.instructions[at].is_target for at in stores
        }
        #: The variables that only ever hold a list or a dictionary of the function's own.
        self._own = self._stored.difference(
            parameters, (self.instructions[at].argument for at in stores if not is_made[at])
        )

        at = 0
        while at < len(self.instructions):
            at = self._visit(at, self.instructions[at])
        for call, number in self._calls.items():
            if call is not None and not self._before(call).is_target:
                last = self._before(call).argument if self._before(call).name == "LOAD_CONST" else None
                last = self.reads[self._ends[call - 1]] if call - 1 in self._ends else last
                self.reads[number] = self.reads[number]._replace(
                    last_argument=last if isinstance(last, (str, Read)) else None
                )
        self.writes |= not self._updated.isdisjoint(parameters)
        # `items[i] += x` changes the item itself.
        updates = [at for at, each in enumerate(self.instructions) if each.name == "INPLACE_OP"]
        self.writes |= any(self.instructions[at + 1].name not in ("STORE_FAST", "STORE_DEREF") for at in updates)
        for at in stores:
            is_fresh = self._before(at).name in _FRESH_OPCODES or at - 1 in self._calls
            if self.instructions[at].argument in self._updated and (self.instructions[at].is_target or not is_fresh):
                self.writes = True

    def _before(self, at: int) -> Instruction:
        return self.instructions[at - 1]

    def _visit(self, at: int, this: Instruction) -> int:
        """Returns the next place."""
        if this.name == "LOAD_GLOBAL" or (this.name == "LOAD_DEREF" and this.argument in self.outside):
            return self._read(at)
        if this.name in _WRITING_OPCODES:
            owner, key = self.instructions[at - 2 : at]
            is_plain = key.name in ("LOAD_CONST", "LOAD_FAST") and not (key.is_target or this.is_target)
            self.writes |= not (is_plain and this.name == "STORE_SUBSCR" and self._is_own(owner))
        elif this.name not in _OPCODES:
            self.obstacle = self.obstacle or _MEANINGS.get(this.name, f"it has the instruction {this.name}")
        elif this.name == "PUSH_EXC_INFO" and self.instructions[at + 1].name != "WITH_EXCEPT_START":
            self.obstacle = "it has a `try` statement"
        elif this.name == "LOAD_ATTR" and not self._is_on_own_container(at):
            self._note_attribute(this.argument, call_of(self.instructions, at + 1)[0])
            if this.argument in _LIST_METHODS and self._before(at).name in ("LOAD_FAST", "LOAD_DEREF"):
                self.lists.add(self._before(at).argument)
        elif this.name == "IS_OP":
            right = self._before(at)
            is_constant = right.name == "LOAD_CONST" and type(right.argument) not in (int, float, complex)
            self.compares_identity |= this.is_target or not (is_constant or at - 1 in self._ends)
        return at + 1

    def _is_own(self, load: Instruction) -> bool:
        return load.name in ("LOAD_FAST", "LOAD_DEREF") and load.argument in self._own

    def _is_on_own_container(self, at: int) -> bool:
        this = self.instructions[at]
        return self._is_own(self._before(at)) and not this.is_target and not this.argument.startswith("_")

    def _note_attribute(self, name: str, argument_count: float) -> None:
        if name.startswith("__") or name in ("_trace", "_value"):  # a tracer's own
            self.obstacle = self.obstacle or f"it reads the attribute {name}"
        self.attributes[name] = max(argument_count, self.attributes.get(name, 0))

    def _read(self, at: int) -> int:
        first, path = self.instructions[at], list[Access]()
        while True:
            this, following = self.instructions[at + 1 : at + 3]
            if this.name == "LOAD_ATTR" and not this.is_target and not this.argument.startswith("__"):
                path.append(("attribute", this.argument))
            elif (this.name, following.name) == ("LOAD_CONST", "BINARY_SUBSCR") and not (
                this.is_target or following.is_target
            ):
                path.append(("item", this.argument))
                at += 1
            else:
                break
            at += 1
        count, call = call_of(self.instructions, at + 1)
        self._calls[call] = self._ends[at] = len(self.reads)
        store = self.instructions[-1 if call is None else call + 1]
        is_updated = store.name in ("STORE_FAST", "STORE_DEREF") and store.argument in self._updated
        is_parameter = call == at + 2 and this.name == "LOAD_FAST" and this.argument not in self._stored
        parameter = this.argument if is_parameter else None
        is_global = first.name == "LOAD_GLOBAL"
        self.reads.append(Read(is_global, first.argument, (*path,), count, is_updated, this.name == "IS_OP", parameter))
        return at + 1


def _summarise(code: types.CodeType, outside: frozenset[str]) -> Summary:
    own = _Reader(code, outside)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            nested = _summarise(constant, outside.difference(constant.co_cellvars))
            own.reads += [read._replace(parameter=None) for read in nested.reads]
            for name, count in nested.attributes.items():
                own.attributes[name] = max(count, own.attributes.get(name, 0))
            own.writes |= nested.writes
            own.names_out |= nested.names_out
            own.compares_identity |= nested.compares_identity
            own.obstacle = own.obstacle or nested.obstacle
            own.lists |= nested.lists.intersection(constant.co_freevars)
    flags = own.writes, own.names_out, own.compares_identity
    return Summary(tuple(own.reads), own.attributes, *flags, own.obstacle, frozenset(own.lists))


_summaries: weakref.WeakKeyDictionary[types.CodeType, Summary] = weakref.WeakKeyDictionary()


def summary_of(code: types.CodeType) -> Summary:
    found = _summaries.get(code)
    if found is None:
        found = _summaries[code] = _summarise(code, frozenset(code.co_freevars))
    return found
