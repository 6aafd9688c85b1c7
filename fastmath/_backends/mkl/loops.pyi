from typing import Any

from numpy.typing import NDArray

from fastmath._backends import Loop

MKL_INT_MAX: int

class Function:
    def __init__(
        self, function: int, input_count: int, element_size: int, set_local_threads: int, get_mode: int, set_mode: int
    ) -> None: ...
    def loop(self, screen: int, mend: int, cost: int) -> Loop: ...
    def run(self, out: NDArray[Any], x: NDArray[Any], y: NDArray[Any] | None = None, limit: int = ...) -> None: ...
