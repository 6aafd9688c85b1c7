# Written by tools/build/derive.py from the operation table. Do not edit.
# ruff: noqa: E402, F403, I001
from typing import Any as _Any

from numpy.typing import ArrayLike as _ArrayLike

from . import special as special
from ._accelerate import accelerate as accelerate
from ._accelerate import accelerate_imports as accelerate_imports
from ._accelerate import profile as profile
from ._dropin.patch import patch_numpy as patch_numpy
from ._dropin.patch import unpatch_numpy as unpatch_numpy
from ._functions.angle import angle as angle
from ._functions.array import Array as Array
from ._functions.config import show_config as show_config
from ._functions.explain import explain as explain
from ._functions.extremes import minmax as minmax
from ._functions.gelu import gelu as gelu
from ._functions.histograms import histogram as histogram
from ._functions.histograms import self_binning_histogram as self_binning_histogram
from ._functions.piecewise import clip as clip
from ._functions.piecewise import nan_to_num as nan_to_num
from ._functions.piecewise import where as where
from ._functions.rounding import round as round
from ._functions.rounding import round_ as round_
from ._fusion import fuse as fuse
from ._fusion import vjp as vjp
from ._core.settings import scope as _scope
from ._functions.ufunc import Binary as _Binary, TwoResults as _TwoResults, Unary as _Unary

__version__: str
around = round
add: _Binary
subtract: _Binary
multiply: _Binary
divide: _Binary
true_divide: _Binary
floor_divide: _Binary
remainder: _Binary
mod: _Binary
divmod: _TwoResults
fmod: _Binary
positive: _Unary
conjugate: _Unary
conj: _Unary
negative: _Unary
absolute: _Unary
abs: _Unary
fabs: _Unary
square: _Unary
reciprocal: _Unary
sqrt: _Unary
rint: _Unary
floor: _Unary
ceil: _Unary
trunc: _Unary
power: _Binary
pow: _Binary
float_power: _Binary
cbrt: _Unary
rsqrt: _Unary
hypot: _Binary
log: _Unary
log2: _Unary
log10: _Unary
log1p: _Unary
exp: _Unary
exp2: _Unary
expm1: _Unary
sinh: _Unary
cosh: _Unary
tanh: _Unary
logaddexp: _Binary
logaddexp2: _Binary
arcsinh: _Unary
asinh: _Unary
arccosh: _Unary
acosh: _Unary
arctanh: _Unary
atanh: _Unary
sin: _Unary
cos: _Unary
sincos: _TwoResults
tan: _Unary
sinpi: _Unary
cospi: _Unary
arcsin: _Unary
asin: _Unary
arccos: _Unary
acos: _Unary
arctan: _Unary
atan: _Unary
arctan2: _Binary
atan2: _Binary
deg2rad: _Unary
radians: _Unary
rad2deg: _Unary
degrees: _Unary
erf: _Unary
sigmoid: _Unary
logsigmoid: _Unary
silu: _Unary
swish: _Unary
equal: _Binary
not_equal: _Binary
less: _Binary
less_equal: _Binary
greater: _Binary
greater_equal: _Binary
isnan: _Unary
isinf: _Unary
isfinite: _Unary
minimum: _Binary
maximum: _Binary
fmin: _Binary
fmax: _Binary
sign: _Unary
copysign: _Binary
heaviside: _Binary
relu: _Unary
relu6: _Unary
softsign: _Unary
logical_and: _Binary
logical_or: _Binary
logical_xor: _Binary
logical_not: _Unary
bitwise_and: _Binary
bitwise_or: _Binary
bitwise_xor: _Binary
invert: _Unary
bitwise_not: _Unary
bitwise_invert: _Unary
bitwise_count: _Unary
left_shift: _Binary
bitwise_left_shift: _Binary
right_shift: _Binary
bitwise_right_shift: _Binary
signbit: _Unary
modf: _TwoResults
frexp: _TwoResults
ldexp: _Binary
nextafter: _Binary
spacing: _Unary

def softplus(x: _ArrayLike, /, beta: float = ..., threshold: float = ..., **keywords: _Any) -> _Any: ...
def elu(x: _ArrayLike, /, alpha: float = ..., **keywords: _Any) -> _Any: ...
def leaky_relu(x: _ArrayLike, /, negative_slope: float = ..., **keywords: _Any) -> _Any: ...
def softmax(x: _Any, axis: _Any = ...) -> _Any: ...
def log_softmax(x: _Any, axis: _Any = ...) -> _Any: ...
def logsumexp(a: _Any, axis: _Any = ..., b: _Any = ..., keepdims: _Any = ..., return_sign: _Any = ...) -> _Any: ...
def options(
    backend: str = ...,
    isa: str | None = ...,
    threads: int | None = ...,
    default_float: str = ...,
    jit: str = ...,
    float32_accuracy: str = ...,
) -> _scope: ...
def set_options(
    backend: str = ...,
    isa: str | None = ...,
    threads: int | None = ...,
    default_float: str = ...,
    jit: str = ...,
    float32_accuracy: str = ...,
    *,
    buffer_pool_mib: int = ...,
) -> None: ...

# Last, because mypy keeps the first meaning of a name.
from numpy import *  # type: ignore[assignment, no-redef, unused-ignore]
