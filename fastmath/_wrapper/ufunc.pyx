"""The class of fastmath's element-wise functions.

It is not a real ufunc: one of those must mirror NumPy's whole loop table or promote wrongly, cannot
take `req`, and cannot reach the GPU.
"""

cimport numpy as cnp
from cpython.complex cimport PyComplex_CheckExact
from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from libc.stdint cimport uint64_t

from fastmath._wrapper.launch cimport Plan
from fastmath._wrapper.settings cimport Settings, current

import numpy as np

from fastmath._dtypes import is_bfloat16
from fastmath._wrapper import description, fallback, planning

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    bint is_numpy_scalar "PyArray_CheckAnyScalarExact"(object)
    int PyArray_CastingConverter(object, cnp.NPY_CASTING*) except 0
    int PyArray_OrderConverter(object, cnp.NPY_ORDER*) except 0
    cnp.dtype PyArray_DescrFromScalar(object)
    object PyArray_ToScalar(void*, cnp.ndarray)

# What promotion needs to know of an operand, in six bits. Below these come NumPy's own type numbers.
cdef enum:
    BFLOAT16 = 24
    PYTHON_BOOL = 25
    PYTHON_INT = 26
    PYTHON_FLOAT = 27
    PYTHON_COMPLEX = 28
    ABSENT = 29
    FOREIGN = 30
    SWAPPED = 32

cdef enum Request:
    WRITE
    ADD
    SKIP

cdef dict REQUESTS = {"write": WRITE, "add": ADD, "null": SKIP}
cdef bint NUMPY_TAKES_ELLIPSIS = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
cdef int bfloat16_number = -1


cdef struct Keywords:
    Request request
    cnp.NPY_CASTING casting
    cnp.NPY_ORDER order
    bint subok
    bint keeps_array


cdef int kind_of_dtype(cnp.dtype dtype) except -1:
    global bfloat16_number
    cdef int number = dtype.type_num
    if cnp.PyTypeNum_ISNUMBER(number):
        return number if cnp.PyArray_ISNBO(dtype.byteorder) else number | SWAPPED
    if number != bfloat16_number and is_bfloat16(dtype):
        bfloat16_number = number
    return BFLOAT16 if number == bfloat16_number and cnp.PyArray_ISNBO(dtype.byteorder) else FOREIGN


cdef int kind_of_input(list inputs, Py_ssize_t i, bint alone) except -1:
    """A sequence is replaced by its array. So is a lone integer beyond int64, as in NumPy."""
    cdef int overflow = 0
    x = inputs[i]
    if cnp.PyArray_CheckExact(x):
        return kind_of_dtype((<cnp.ndarray>x).descr)
    if PyFloat_CheckExact(x):
        return PYTHON_FLOAT
    if PyLong_CheckExact(x):
        if alone:
            PyLong_AsLongLongAndOverflow(x, &overflow)
        if not overflow:
            return PYTHON_INT
    elif PyComplex_CheckExact(x):
        return PYTHON_COMPLEX
    elif type(x) is bool:
        return PYTHON_BOOL
    elif is_numpy_scalar(x):
        return kind_of_dtype(PyArray_DescrFromScalar(x))
    elif not (type(x) in (list, tuple, range) or isinstance(x, np.generic)):
        return FOREIGN
    inputs[i] = x = np.asarray(x)
    return kind_of_dtype((<cnp.ndarray>x).descr)


cdef class Ufunc:
    """An element-wise function that is called like one of NumPy's ufuncs."""

    cdef readonly object _operation
    cdef readonly int nin
    cdef dict plans
    cdef uint64_t last_key
    cdef object last_plan
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, operation):
        self._operation = operation
        self.nin = operation.input_count
        self.plans = {}
        self.__name__ = self.__qualname__ = operation.name
        self.__module__ = "fastmath"
        self.__doc__ = description.docstring(operation)

    def __call__(self, *arguments, **named):
        cdef Keywords keywords = Keywords(WRITE, cnp.NPY_SAME_KIND_CASTING, cnp.NPY_KEEPORDER, True, False)
        cdef Py_ssize_t i, count = len(arguments)
        cdef list inputs = list(arguments)
        out, where, fixed = None, True, None
        if count == self.nin + 1:
            out = inputs.pop()
            if out is Ellipsis:
                raise TypeError("out=... is only allowed as a keyword argument.")
        elif count != self.nin:
            raise TypeError(
                f"{self.__name__}() takes from {self.nin} to {self.nin + 1} positional arguments but {count} were given"
            )

        for name, value in named.items():
            if name == "out":
                if count > self.nin:
                    raise TypeError("cannot specify 'out' as both a positional and keyword argument")
                keywords.keeps_array = value is Ellipsis and NUMPY_TAKES_ELLIPSIS
                out = None if keywords.keeps_array else only_output(value)
            elif name == "where":
                where = value
            elif name == "dtype" or name == "signature":
                if "dtype" in named and "signature" in named:
                    raise TypeError("cannot specify both 'signature' and 'dtype'")
                if name == "signature" or value is not None:
                    fixed = planning.fixed_signature(self.nin, name, value)
            else:
                self.read_keyword(&keywords, name, value)
        if keywords.request != WRITE and out is None:
            raise ValueError(f"{self.__name__}(req={named['req']!r}) needs an `out` array")

        cdef Settings settings = current()
        cdef int kind = ABSENT
        if out is not None:
            kind = kind_of_dtype((<cnp.ndarray>out).descr) if cnp.PyArray_CheckExact(out) else FOREIGN
        cdef uint64_t key = (<uint64_t>settings.plan_key << 16 | keywords.casting << 1 | (keywords.request == ADD))
        key = key << 6 | kind
        for i in range(self.nin):
            if kind != FOREIGN:
                kind = kind_of_input(inputs, i, self.nin == 1)
                key = key << 6 | kind
        if kind == FOREIGN or (where is not True and fallback.overrides_ufuncs(where)):
            return fallback.call(self, arguments, named, out, None)

        plan = self.last_plan
        if plan is None or key != self.last_key or fixed is not None:
            plan = self.plans.get(key if fixed is None else (key, fixed))
            if plan is None:
                casting = named.get("casting", "same_kind")
                plan = planning.plan(self._operation, inputs, out, fixed, casting, keywords.request == ADD, settings)
                self.plans[key if fixed is None else (key, fixed)] = plan
            if fixed is None:
                self.last_key, self.last_plan = key, plan
        if type(plan) is not Plan:
            return fallback.call(self, arguments, named, out, plan)

        cdef cnp.ndarray mask = None
        if where is not True:
            mask = cnp.PyArray_FROM_OT(where, cnp.NPY_BOOL)
            if out is None and "out" not in named and count == self.nin:
                fallback.warn_of_where_without_out()
        cdef list outputs = [out]
        (<Plan>plan).launch(inputs, outputs, mask, keywords.order, settings, keywords.request == SKIP)
        cdef cnp.ndarray result = <cnp.ndarray>outputs[0]
        if out is None and cnp.PyArray_NDIM(result) == 0 and not keywords.keeps_array:
            return PyArray_ToScalar(cnp.PyArray_DATA(result), result)
        return result

    cdef int read_keyword(self, Keywords* keywords, name, value) except -1:
        if name == "req":
            if not isinstance(value, str) or value not in REQUESTS:
                raise ValueError(f"req must be 'write', 'add' or 'null', not {value!r}")
            keywords.request = REQUESTS[value]
        elif name == "casting":
            PyArray_CastingConverter(value, &keywords.casting)
        elif name == "order":
            PyArray_OrderConverter(value, &keywords.order)
        elif name == "subok":
            if type(value) is not bool:
                raise TypeError("'subok' must be a boolean")
            keywords.subok = value
        else:
            raise TypeError(f"{self.__name__}() got an unexpected keyword argument {name!r}")
        return 0

    def outer(self, a, b, /, **named):
        """Apply the function to every pair of an element of `a` and an element of `b`."""
        if self.nin != 2 or any(map(fallback.overrides_ufuncs, (a, b))):
            return fallback.numpy_ufunc(self, "outer").outer(a, b, **named)
        a, b = np.asanyarray(a), np.asanyarray(b)
        return self(a.reshape(a.shape + (1,) * b.ndim), b, **named)

    @property
    def nout(self):
        return 1

    @property
    def nargs(self):
        return self.nin + 1

    @property
    def signature(self):
        return None

    @property
    def __signature__(self):
        return description.signature(self._operation)

    def __getattr__(self, name):
        if name in fallback.NUMPY_ATTRIBUTES:
            return getattr(fallback.numpy_ufunc(self, name), name)
        raise AttributeError(f"{self!r} has no attribute {name!r}")

    def __dir__(self):
        return [*object.__dir__(self), *fallback.NUMPY_ATTRIBUTES]

    def __reduce__(self):
        return self.__name__

    def __repr__(self):
        return f"<fastmath ufunc {self._operation.name!r}>"


cdef object only_output(out):
    if type(out) is not tuple:
        return out
    if len(out) != 1:
        raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
    return out[0]
