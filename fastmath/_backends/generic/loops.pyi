from collections.abc import Sequence

import numpy as np

from fastmath._backends import Loop
from fastmath._dtypes import DType

def accumulate_loop(dtype: DType, isa: str) -> Loop: ...
def sum_loop() -> Loop: ...
def numpy_loop(ufunc: np.ufunc, dtypes: Sequence[DType], cost: int) -> Loop | None: ...
