from types import EllipsisType
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastmath._table import Operation

class Ufunc:
    _operation: Operation
    __name__: str
    nin: int
    nout: int
    nargs: int
    ntypes: int
    types: list[str]
    identity: Any
    signature: None
    def __init__(self, operation: Operation) -> None: ...
    def __call__(
        self,
        *arguments: ArrayLike | None,
        out: NDArray[Any] | tuple[NDArray[Any] | None] | EllipsisType | None = None,
        where: ArrayLike = True,
        casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
        order: Literal["K", "A", "C", "F"] = "K",
        dtype: DTypeLike | None = None,
        subok: bool = True,
        signature: str | tuple[DTypeLike | None, ...] = ...,
        req: Literal["write", "add", "null"] = "write",
    ) -> Any: ...
    def outer(self, a: ArrayLike, b: ArrayLike, /, **named: Any) -> Any: ...
    def reduce(self, array: ArrayLike, /, *arguments: Any, **named: Any) -> Any: ...
    def accumulate(self, array: ArrayLike, /, *arguments: Any, **named: Any) -> NDArray[Any]: ...
    def reduceat(self, array: ArrayLike, indices: ArrayLike, /, *arguments: Any, **named: Any) -> NDArray[Any]: ...
    def at(self, a: NDArray[Any], indices: Any, b: ArrayLike = ..., /) -> None: ...
    def resolve_dtypes(self, dtypes: tuple[Any, ...], /, **named: Any) -> tuple[Any, ...]: ...
