"""The class of fastmath's element-wise functions.

It is not a real ufunc: one of those must mirror NumPy's whole loop table or promote wrongly, cannot
take `req`, and cannot reach the GPU.
"""

cimport cython
cimport numpy as cnp
from cpython.complex cimport PyComplex_CheckExact
from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t

from fastmath._wrapper.launch cimport Plan
from fastmath._wrapper.settings cimport Settings, current

import numpy as np

from fastmath._dtypes import is_bfloat16, is_device_array
from fastmath._wrapper import description, fallback, planning

cnp.import_array()

cdef extern from "Python.h":
    """
    // Cython has no syntax for the vectorcall protocol.
    static void fastmath_use_vectorcall(PyObject* instance, void* slot) {
      Py_TYPE(instance)->tp_vectorcall_offset = (char*)slot - (char*)instance;
      Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    """
    void fastmath_use_vectorcall(object, void*)
    Py_ssize_t PyVectorcall_NARGS(size_t)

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


cdef int kind_of(x, bint alone) except -1:
    """A lone integer beyond int64 is not a Python scalar to NumPy."""
    cdef int overflow = 0
    if cnp.PyArray_CheckExact(x):
        return kind_of_dtype((<cnp.ndarray>x).descr)
    if PyFloat_CheckExact(x):
        return PYTHON_FLOAT
    if PyLong_CheckExact(x):
        if alone:
            PyLong_AsLongLongAndOverflow(x, &overflow)
        return FOREIGN if overflow else PYTHON_INT
    if PyComplex_CheckExact(x):
        return PYTHON_COMPLEX
    if type(x) is bool:
        return PYTHON_BOOL
    return kind_of_dtype(PyArray_DescrFromScalar(x)) if is_numpy_scalar(x) else FOREIGN


cdef bint is_array_like(kind) except -1:
    """By its type, since `isinstance` takes a stand-in of `fuse` for a scalar."""
    return kind in (list, tuple, range, int) or issubclass(kind, np.generic)


cdef int kind_of_output(out) except -1:
    if out is None:
        return ABSENT
    return kind_of_dtype((<cnp.ndarray>out).descr) if cnp.PyArray_CheckExact(out) else FOREIGN


cdef inline uint64_t key_of_call(Settings settings, cnp.NPY_CASTING casting, bint adds, int output_kind) noexcept:
    """Each input's kind is then shifted in."""
    return (<uint64_t>settings.plan_key << 16 | casting << 1 | adds) << 6 | output_kind


cdef object vectorcall(Ufunc function, PyObject** arguments, size_t flagged_count, PyObject* names):
    """Spares a short, plain call the tuple and the dictionary that `__call__` takes."""
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(flagged_count)
    cdef Py_ssize_t name_count = 0 if names == NULL else len(<tuple>names)
    if name_count == 0 or (name_count == 1 and count == function.nin and (<tuple>names)[0] == "out"):
        if 0 <= count + name_count - function.nin <= 1:
            out = <object>arguments[function.nin] if count + name_count > function.nin else None
            try:
                result = function.call_short(arguments, out)
            except OverflowError:
                result = None
            if result is not None:
                return result
    return function.call(
        tuple([<object>arguments[i] for i in range(count)]),
        {(<tuple>names)[i]: <object>arguments[count + i] for i in range(name_count)},
    )


@cython.final
cdef class Ufunc:
    """An element-wise function that is called like one of NumPy's ufuncs."""

    cdef readonly object _operation
    cdef readonly int nin
    cdef void* entry
    cdef dict plans
    cdef uint64_t last_key
    cdef object last_plan
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, operation):
        self._operation = operation
        self.nin = operation.input_count + len(operation.parameters)
        self.plans = {}
        self.entry = <void*>vectorcall
        fastmath_use_vectorcall(self, &self.entry)
        self.__name__ = self.__qualname__ = operation.public_name
        self.__module__ = "fastmath"
        self.__doc__ = description.docstring(operation)

    def __call__(self, *arguments, **named):
        return self.call(arguments, named)

    cdef object known_plan(self, uint64_t key):
        if key != self.last_key or self.last_plan is None:
            self.last_plan = self.plans.get(key)
            self.last_key = key
        return self.last_plan

    cdef object call_short(self, PyObject** inputs, out):
        """None if the call needs the general path, which is also the one that makes plans."""
        cdef Settings settings = current()
        cdef uint64_t key = key_of_call(settings, cnp.NPY_SAME_KIND_CASTING, False, kind_of_output(out))
        cdef int i
        for i in range(self.nin):
            key = key << 6 | kind_of(<object>inputs[i], self.nin == 1)
        plan = self.known_plan(key)
        return (<Plan>plan).launch_short(inputs, out) if type(plan) is Plan and not settings.explaining else None

    cdef object call(self, tuple arguments, dict named):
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
                    fixed = planning.fixed_signature(self._operation.input_count, name, value)
            else:
                self.read_keyword(&keywords, name, value)
        if keywords.request != WRITE and out is None:
            raise ValueError(f"{self.__name__}(req={named['req']!r}) needs an `out` array")

        cdef Settings settings = current()
        cdef int kind = kind_of_output(out)
        cdef bint on_device = where is not True and is_device_array(where)
        cdef bint foreign = where is not True and not on_device and fallback.overrides_ufuncs(where)
        if kind == FOREIGN and is_device_array(out):
            on_device, kind = True, kind_of_dtype(out.dtype)
        foreign |= kind == FOREIGN
        cdef uint64_t key = key_of_call(settings, keywords.casting, keywords.request == ADD, kind)
        for i in range(self.nin):
            kind = kind_of(inputs[i], self.nin == 1)
            if kind == FOREIGN and is_array_like(type(inputs[i])):
                inputs[i] = np.asarray(inputs[i])
                kind = kind_of(inputs[i], False)
            elif kind == FOREIGN and is_device_array(inputs[i]):
                on_device, kind = True, kind_of_dtype(inputs[i].dtype)
            foreign |= kind == FOREIGN
            key = key << 6 | kind
        if foreign:
            return fallback.call(self, arguments, named, out, None)

        key |= <uint64_t>on_device << 63
        plan = self.known_plan(key) if fixed is None else self.plans.get((key, fixed))
        if plan is None:
            casting = named.get("casting", "same_kind")
            adds = keywords.request == ADD
            plan = planning.plan(self._operation, inputs, out, fixed, casting, adds, settings, on_device)
            self.plans[key if fixed is None else (key, fixed)] = plan
        if isinstance(plan, tuple):
            return fallback.call(self, arguments, named, out, plan)

        if where is not True and out is None and "out" not in named and count == self.nin:
            fallback.warn_of_where_without_out()
        cdef list outputs = [out]
        try:
            if on_device:
                plan.launch(inputs, outputs, where, "ACFK"[keywords.order + 1], settings, keywords.request == SKIP)
                return outputs[0]
            mask = None if where is True else cnp.PyArray_FROM_OT(where, cnp.NPY_BOOL)
            (<Plan>plan).launch(inputs, outputs, <cnp.ndarray>mask, keywords.order, settings, keywords.request == SKIP)
        except OverflowError:
            integers = [x.dtype for x in inputs if hasattr(x, "dtype") and x.dtype.kind in "iu"]
            if self._operation.signature != "TT->?" or not integers:
                raise
            return self.call(planning.with_infinities(arguments, integers[0]), named | {"casting": "same_kind"})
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
    def __class__(self):
        # pandas applies a function element by element unless `isinstance(function, np.ufunc)`.
        return np.ufunc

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
        borrowed = () if self._operation.promotes_like else fallback.NUMPY_ATTRIBUTES
        return list({*dir(Ufunc), "__name__", "__qualname__", *borrowed})

    def __reduce__(self):
        row = self._operation
        return row.name if row.public and not row.parameters else (private_ufunc, (row.name,))

    def __repr__(self):
        return f"<fastmath ufunc {self._operation.name!r}>"


def private_ufunc(name):
    """For pickles. A public function is pickled as its name."""
    from fastmath._functions.rows import UFUNCS

    return UFUNCS[name]


cdef object only_output(out):
    if type(out) is not tuple:
        return out
    if len(out) != 1:
        raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
    return out[0]
