from typing import Any

from fastmath._core.dtypes import DType

class Indirect:
    dtype: DType
    ndim: int
    is_view: bool
    def realised(self) -> Any: ...
