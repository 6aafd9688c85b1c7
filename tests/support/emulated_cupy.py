"""A stand-in for CuPy that runs an ElementwiseKernel's source on the host, to test the launch code with no GPU.

It has only what fastmath uses, and refuses what CuPy refuses: `test_cupy_stand_in.py` holds it to CuPy's own host
code. It proves nothing about a real GPU.
"""

import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path
from types import MappingProxyType, SimpleNamespace

import numpy as np

from fastmath._backends.cuda.headers import KERNELS

__version__ = "14.2.0"
#: The name and device of each kernel that has run.
launches = []
_current_device = [0]


class _Device:
    #: Of a small GPU, so that short arrays fill it.
    attributes = MappingProxyType({"MultiProcessorCount": 3, "MaxSharedMemoryPerMultiprocessor": 64 << 10})

    def __init__(self, number=None):
        self.id = _current_device[-1] if number is None else number

    def __enter__(self):
        _current_device.append(self.id)

    def __exit__(self, *_):
        _current_device.pop()


cuda = SimpleNamespace(Device=_Device, runtime=SimpleNamespace(getDevice=lambda: _current_device[-1]))


def _on_host(value):
    if isinstance(value, (tuple, list)):
        return type(value)(map(_on_host, value))
    return value._host if isinstance(value, ndarray) else value


def _forward(function, device, *arguments, **keywords):
    result = function(*_on_host(arguments), **{name: _on_host(value) for name, value in keywords.items()})
    return ndarray(np.asarray(result), device) if isinstance(result, (np.ndarray, np.generic)) else result


def _derived(x, function, *arguments, **keywords):
    """A view belongs to the allocation of the array that it was taken from."""
    result = _forward(function, x.data.device_id, *arguments, **keywords)
    if isinstance(result, ndarray) and np.may_share_memory(result._host, x._host):
        result.data.mem = x.data.mem
    return result


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, host, device):
        self._host = host
        self.data = SimpleNamespace(ptr=host.ctypes.data, device_id=device, mem=host.ctypes.data)

    def __getattr__(self, name):
        if name in ("shape", "strides", "dtype", "ndim", "size", "itemsize", "nbytes"):
            return getattr(self._host, name)
        if name == "flags":
            return SimpleNamespace(
                c_contiguous=self._host.flags.c_contiguous, f_contiguous=self._host.flags.f_contiguous
            )
        if name in ("T", "real", "imag"):
            return _derived(self, getattr, self._host, name)
        if name in ("transpose", "reshape", "ravel", "copy", "view", "astype", "min", "max", "any", "sum", "fill"):
            return functools.partial(_derived, self, getattr(self._host, name))
        raise AttributeError(name)

    def __getitem__(self, index):
        return _derived(self, self._host.__getitem__, (*np.index_exp[index], *[...] * (... not in np.index_exp[index])))

    def __bool__(self):
        return bool(self._host)

    def __int__(self):
        return int(self._host)

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        if refused := keywords.keys() - {"out", "dtype", "casting", "axis", "keepdims"}:
            raise TypeError(f"Wrong arguments {refused}")
        if any(isinstance(x, np.ndarray) and x.ndim for x in inputs):
            raise TypeError(f"Unsupported type {np.ndarray}")
        return _forward(getattr(ufunc, method), self.data.device_id, *inputs, **keywords)

    def __array_function__(self, function, types, arguments, keywords):
        return _forward(function, self.data.device_id, *arguments, **keywords)

    def get(self):
        return self._host.copy(order="K")


def empty(shape, dtype):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.full(size + 256, 0xAB, np.uint8)
    start = -memory.ctypes.data % 256
    return ndarray(memory[start : start + size].view(dtype).reshape(shape), _current_device[-1])


def asarray(x):
    x = np.asarray(_on_host(x))
    result = empty(x.shape, x.dtype)
    result._host[...] = x
    return result


def zeros(shape, dtype):
    return asarray(np.zeros(shape, dtype))


def broadcast_to(x, shape):
    return _derived(x, np.broadcast_to, x, shape)


def from_dlpack(x):
    """The same memory, as an allocation of its own. CuPy knows an allocation by where it starts."""
    return ndarray(x._host, x.data.device_id)


def may_share_memory(a, b):
    return a.data.mem == b.data.mem and np.may_share_memory(a._host, b._host)


_PROGRAM = """
{preamble}
template <int Size> struct Opaque {{ alignas(Size) char bytes[Size]; }};
using ptrdiff_t = long;
template <class T> struct Raw {{
  char* data;
  const long* offsets;
  T& operator[](long i) const {{ return *(T*)(data + offsets[i]); }}
}};
extern "C" void run(char** data, const long** offsets, long size) {{
  for (long i = 0; i < size; i++) {{
    {declarations}
    {operation};
  }}
}}
"""


@functools.cache
def _compile(source):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        flags = ["-std=c++17", "-ffp-contract=off", "-shared", "-fPIC", f"-I{KERNELS / 'lanes'}"]
        subprocess.run(["g++", *flags, "-x", "c++", "-", "-o", library], input=source, text=True, check=True)
        return ctypes.CDLL(library).run


def _c_type(dtype):
    if dtype.kind in "iu":
        return f"fastmath::{dtype.kind}{8 * dtype.itemsize}"
    return {"bool": "bool", "float32": "float", "float64": "double"}.get(dtype.name, f"Opaque<{dtype.itemsize}>")


def _offsets(x, shape):
    strides = np.broadcast_to(x, shape).strides
    terms = [index * stride for index, stride in zip(np.indices(shape, sparse=True), strides, strict=True)]
    return sum(terms, np.zeros(shape, int)).ravel()


class ElementwiseKernel:
    def __init__(self, in_params, out_params, operation, name, preamble, options, no_return):
        if not re.fullmatch(r"[a-zA-Z_]\w*", name) or re.search(r" i(,|$)", f"{in_params},{out_params}"):
            raise ValueError("Invalid name")
        self._operation = operation
        self.name, self._input_count = name, len(in_params.split(","))
        words = [parameter.split() for parameter in f"{in_params},{out_params}".split(",")]
        self._parameters = [(each[0] == "raw", np.dtype(each[-2]), each[-1]) for each in words]
        declarations = []
        for k, (raw, dtype, variable) in enumerate(self._parameters):
            element = "const " * (k < self._input_count) + _c_type(dtype)
            value = f"Raw<{element}>{{data[{k}], offsets[{k}]}}{'[i]' * (not raw)}"
            declarations.append(f"auto{'' if raw else '&'} {variable} = {value};")
        self._source = _PROGRAM.format(preamble=preamble, declarations="\n".join(declarations), operation=operation)

    def __call__(self, *arguments, size=None):
        hosts, shapes = [], []
        for k, (x, (raw, dtype, variable)) in enumerate(zip(arguments, self._parameters, strict=True)):
            is_input = k < self._input_count
            if not isinstance(x, (ndarray, np.generic) if is_input else ndarray) or x.dtype != dtype:
                raise TypeError("Type is mismatched")
            # CuPy gives the element of a constant 0-d array by value, so its address would dangle.
            takes_address = re.search(rf"&as_stored<\w+>\({variable}\[", self._operation)
            assert not (raw and is_input and x.ndim == 0 and takes_address), "the address of a temporary"
            assert isinstance(x, np.generic) or x.data.device_id == _current_device[-1], "not the current device"
            hosts.append(np.asarray(_on_host(x)))
            shapes += [x.shape] * (isinstance(x, ndarray) and not raw)
        assert (size is None) == bool(shapes), "size is given if and only if all arrays are raw"
        shape = np.broadcast_shapes(*shapes) if shapes else (size,)
        assert size is not None or all(x.shape == shape for x in hosts[self._input_count :]), "Out shape is mismatched"
        if 0 in shape:
            return
        raws = [raw for raw, _, _ in self._parameters]
        offsets = [_offsets(x, x.shape if raw else shape) for x, raw in zip(hosts, raws, strict=True)]
        pointers = [(ctypes.c_void_p * len(hosts))(*(x.ctypes.data for x in each)) for each in (hosts, offsets)]
        launches.append((self.name, _current_device[-1]))
        _compile(self._source)(*pointers, ctypes.c_long(np.prod(shape, dtype=int)))
