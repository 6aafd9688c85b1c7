# Written by tools/build/derive.py from the operation table. Do not edit.
# ruff: noqa: I001
from typing import Any as _Any

from ._functions.ufunc import Binary as _Binary, Unary as _Unary

erf: _Unary
erfc: _Unary
erfcx: _Unary
erfinv: _Unary
ndtr: _Unary
log_ndtr: _Unary
ndtri: _Unary
gammaln: _Unary
digamma: _Unary
psi: _Unary
logit: _Unary
expit: _Unary
log_expit: _Unary
xlogy: _Binary
xlog1py: _Binary
entr: _Unary
rel_entr: _Binary

def softmax(x: _Any, axis: _Any = ...) -> _Any: ...
def log_softmax(x: _Any, axis: _Any = ...) -> _Any: ...
def logsumexp(a: _Any, axis: _Any = ..., b: _Any = ..., keepdims: _Any = ..., return_sign: _Any = ...) -> _Any: ...
def __getattr__(name: str) -> _Any: ...
