# Written by tools/derive.py from the operation table. Do not edit.
from ._config import show_config as show_config
from ._wrapper.explanation import explain as explain
from ._wrapper.options import options as options
from ._wrapper.options import set_options as set_options
from ._wrapper.ufunc import Ufunc as _Ufunc

__version__: str
log: _Ufunc
log2: _Ufunc
log10: _Ufunc
log1p: _Ufunc
