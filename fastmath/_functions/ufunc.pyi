from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload, type_check_only

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastmath._core.tasks import Function, Task
from fastmath._table import Operation

_Array: TypeAlias = np.ndarray[Any, Any] | Sequence[Any]
_Scalar: TypeAlias = complex | np.generic
# With the Any behind an alias, mypy still picks the first form when a result is passed on.
_Result: TypeAlias = NDArray[Any]
_Out: TypeAlias = NDArray[Any] | tuple[NDArray[Any] | None] | EllipsisType | None

@type_check_only
class _Keywords(TypedDict, total=False):
    where: ArrayLike
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"]
    order: Literal["K", "A", "C", "F"] | None
    dtype: DTypeLike | None
    subok: bool
    signature: str | tuple[DTypeLike | None, ...]
    req: Literal["write", "add", "null"]

# Not a subclass at run time, but `isinstance` says that it is.
class Ufunc(Function, np.ufunc):  # type: ignore[misc]
    _operation: Operation
    def __init__(self, operation: Operation) -> None: ...
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...
    def outer(self, a: Any, b: Any, /, **named: Any) -> Any: ...

UFUNCS: dict[str, Ufunc]

def private_ufunc(name: str) -> Ufunc: ...
def run_as_one(tasks: Iterable[Task[Any]]) -> None: ...

# The last form of each is for scalars, and for other libraries' arrays, which decide the result themselves.
@type_check_only
class Unary(Ufunc):  # type: ignore[misc, unused-ignore]
    @overload
    def __call__(self, x: _Array, /, out: _Out = None, **keywords: Unpack[_Keywords]) -> _Result: ...
    @overload
    def __call__(self, x: object, /, out: object = None, **keywords: Unpack[_Keywords]) -> Any: ...

@type_check_only
class Binary(Ufunc):  # type: ignore[misc, unused-ignore]
    @overload
    def __call__(
        self, x1: _Array, x2: _Array | _Scalar, /, out: _Out = None, **keywords: Unpack[_Keywords]
    ) -> _Result: ...
    @overload
    def __call__(self, x1: _Scalar, x2: _Array, /, out: _Out = None, **keywords: Unpack[_Keywords]) -> _Result: ...
    @overload
    def __call__(self, x1: object, x2: object, /, out: object = None, **keywords: Unpack[_Keywords]) -> Any: ...

@type_check_only
class TwoResults(Ufunc):  # type: ignore[misc, unused-ignore]
    def __call__(self, /, *arguments: object, out: object = None, **keywords: Unpack[_Keywords]) -> tuple[Any, Any]: ...  # type: ignore[override, unused-ignore]
