from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from fastmath._dtypes import DType
from fastmath._executor.fastmath_core import Program

class Explained(BaseException): ...

def report(name: str, errors: int, error_state: Any = ()) -> int: ...

class Plan:
    program: Program
    input_dtypes: tuple[DType, ...]
    output_dtypes: tuple[DType, ...]
    explanation: Any
    guard: Any
    def __init__(
        self,
        program: Program,
        name: str,
        input_dtypes: Sequence[DType],
        output_dtypes: Sequence[DType],
        adds: bool = False,
        explanation: object = None,
        guard: object = None,
        reports: Sequence[tuple[str, Any, Sequence[int]]] | None = None,
    ) -> None: ...
    def __call__(self, *inputs: Any, out: Sequence[NDArray[Any] | None] | None = None) -> list[NDArray[Any]]: ...
    def run(self, inputs: list[Any], outputs: list[Any], dry: bool) -> None: ...
    def fold(
        self, address: int, averages: bool, error_state: Any, inputs: list[Any], results: NDArray[Any]
    ) -> bool: ...
    def reduce(self, states: NDArray[Any], *inputs: Any) -> None: ...
