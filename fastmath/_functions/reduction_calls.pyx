"""Lets a reduction of one array skip Python, which would take several times as long as a few elements do."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.ref cimport PyObject
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t

from fastmath._core.cache cimport Cache
from fastmath._core.settings cimport Settings, current
from fastmath._core.tasks cimport Function, Task
from fastmath._executor.computation cimport Computation

from functools import partial

from fastmath._core.dtypes import is_device_array
from fastmath._core.errors import Unsupported
from fastmath._core.layouts import is_broadcast
from fastmath._core.own_numpy import np
from fastmath._core.scalars import spelling_of

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyObject_Call(object, object, object)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

cdef extern from "numpy/arrayobject.h":
    object PyArray_Scalar(void*, cnp.dtype, PyObject*)

cdef enum:
    COMPUTATIONS_KEPT = 128
    #: On all the axes of this many bools NumPy's is faster: it stops at the first that decides, or counts 8 at once.
    MANY_BOOLS = 256
    #: NumPy counts this many in the time that a launch takes.
    FEW_TO_COUNT = 256
    #: A copy of this many complex numbers stays in cache.
    FEW_TO_PACK = 1 << 15


cdef bint is_plain(x) noexcept:
    if not cnp.PyArray_CheckExact(x):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>x
    return cnp.PyTypeNum_ISNUMBER(cnp.PyArray_TYPE(array)) and cnp.PyArray_ISNOTSWAPPED(array)


cdef inline bint has_zero_stride(cnp.ndarray x) noexcept:
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        if not cnp.PyArray_STRIDES(x)[axis]:
            return True
    return False


cdef object key_of_constant(value):
    """Its spelling if it is of a common kind, and otherwise None."""
    if PyLong_CheckExact(value):
        return value
    if type(value) is tuple:
        return value if all([PyLong_CheckExact(each) for each in <tuple>value]) else None
    if value is None or type(value) in (bool, str, type) or isinstance(value, cnp.dtype):
        return type(value), value
    return spelling_of(value) if type(value) is float else None


cdef int code_of_axis(PyObject** arguments, Py_ssize_t count, PyObject* names) except -1:
    """For the one argument after the array: a byte if it is a small integer, positional or `axis`, and otherwise 0."""
    cdef int overflow = 0
    if not PyLong_CheckExact(<object>arguments[1]) or (count == 1 and (<tuple>names)[0] != "axis"):
        return 0
    cdef long axis = PyLong_AsLongAndOverflow(<object>arguments[1], &overflow)
    return 0 if overflow or not -32 <= axis < 32 else count << 6 | axis & 63


cdef object vectorcall(ReductionBase function, PyObject** arguments, size_t flagged_count, PyObject* names):
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(flagged_count)
    cdef Py_ssize_t total = count + (0 if names == NULL else len(<tuple>names))
    x = <object>arguments[0] if count else None
    if total == 1 and function.numpys is not None and function._is_numpys_faster(x):
        return function.numpys(x)
    cdef bint on_host = is_plain(x)
    if total == 1 and on_host and cnp.PyArray_ISCOMPLEX(x) and (pairs := function._as_pairs(x)) is not None:
        return as_complex(function(pairs, 0), x)
    if not on_host and type(x) in (list, tuple, float, int) and is_plain(array := np.asarray(x)):
        return PyObject_Call(function, (array, *[<object>arguments[i] for i in range(1, count)]), <dict>{
            (<tuple>names)[i - count]: <object>arguments[i] for i in range(count, total)
        })
    cdef ptrdiff_t size = cnp.PyArray_SIZE(x) if on_host else x.size if is_device_array(x) else 0
    if not size or (on_host and has_zero_stride(<cnp.ndarray>x) and is_broadcast(x)):
        return (<Task>PyObject_Vectorcall(function._task, arguments, flagged_count, names)).run()

    cdef Settings settings = current()
    cdef int axis_code = code_of_axis(arguments, count, names) if on_host and total == 2 else 0
    if on_host:
        key = ((<uint64_t>settings.plan_key << 8 | axis_code) << 8 | cnp.PyArray_NDIM(x)) << 8 | cnp.PyArray_TYPE(x)
        total = 1 if axis_code else total
    else:
        key = type(x), settings.plan_key, x.ndim, x.dtype
    cdef list parts = [key, None if names == NULL else <object>names] if total > 1 else None
    other = out = None
    for i in range(1, total):
        value, part = <object>arguments[i], None
        if i < count or not (on_host and is_plain(value)):
            part = key_of_constant(value)
        elif (<tuple>names)[i - count] == "out":
            out, part = value, (cnp.ndarray, cnp.PyArray_TYPE(value))
        elif other is None and cnp.PyArray_SAMESHAPE(x, value):
            other, part = value, (cnp.ndarray, cnp.PyArray_TYPE(value))
        if part is None:
            return (<Task>PyObject_Vectorcall(function._task, arguments, flagged_count, names)).run()
        parts.append(part)
    key = tuple(parts) if total > 1 else key

    cdef Computation computation = function._computations.get(key)
    if computation is not None:
        result = run(computation, x, other, out, settings)
        if result is not None:
            return result
    task = PyObject_Vectorcall(function._task, arguments, flagged_count, names)
    if computation is None and type(task) is ComputationTask:
        function._computations.put(key, (<ComputationTask>task).computation)
    return (<Task>task).run()


cpdef object as_complex(cnp.ndarray pair, cnp.ndarray model):
    return PyArray_Scalar(cnp.PyArray_DATA(pair), model.descr, NULL)


cdef inline object run(Computation computation, x, other, out, Settings settings):
    """The result, or None if nothing has run because the call is NumPy's after all."""
    cdef PyObject* arrays[2]
    arrays[0], arrays[1] = <PyObject*>x, <PyObject*>other
    try:
        if out is None:
            return computation.call(arrays, 1 + (other is not None), settings)
        state = computation.template.copy()
        state[0] = x
        if other is not None:
            state[1] = other
        return computation.run_into(state, (out,), 0, settings)
    except Unsupported:
        return None


@cython.final
cdef class ComputationTask(Task):
    """The task of a call whose computation serves every call with the same kinds of argument."""

    cdef Computation computation

    def __init__(self, Computation computation, list state, out):
        Task.__init__(self, (<object>computation).run, partial(computation.explain, state, out))
        self.computation, self.arguments = computation, (state, out)


cdef class ReductionBase(Function):
    """A function that keeps its computations by its arguments. `numpys` is NumPy's, if that may serve instead."""

    cdef readonly Cache _computations
    cdef object numpys
    cdef ptrdiff_t few
    cdef bint is_by_parts

    def __init__(self, op, numpys):
        self._op, self.numpys, self._computations = op, numpys, Cache(COMPUTATIONS_KEPT)
        self.few = FEW_TO_COUNT if op.name == "count_nonzero" else 0
        self.is_by_parts = op.name in ("sum", "mean")
        self.take_vectorcalls(<void*>vectorcall, True)

    cpdef object _as_pairs(self, x):
        """A complex array as two packed real columns, which one pass can add where its graph takes two. Or None."""
        cdef int number = cnp.PyArray_TYPE(<cnp.ndarray>x) if self.is_by_parts and is_plain(x) else 0
        if number not in (cnp.NPY_CFLOAT, cnp.NPY_CDOUBLE):
            return None
        cdef cnp.npy_intp lengths[2]
        lengths[0], lengths[1] = cnp.PyArray_SIZE(<cnp.ndarray>x), 2
        if not lengths[0] or not (cnp.PyArray_ISONESEGMENT(<cnp.ndarray>x) or lengths[0] <= FEW_TO_PACK):
            return None
        if not cnp.PyArray_ISONESEGMENT(<cnp.ndarray>x):
            x = cnp.PyArray_NewCopy(<cnp.ndarray>x, cnp.NPY_CORDER)
        number = cnp.NPY_FLOAT if number == cnp.NPY_CFLOAT else cnp.NPY_DOUBLE
        pairs = cnp.PyArray_SimpleNewFromData(2, lengths, number, cnp.PyArray_DATA(<cnp.ndarray>x))
        cnp.set_array_base(pairs, x)
        return pairs

    cpdef bint _is_numpys_faster(self, x) except -1:
        """Whether that is so along all the axes of this array."""
        if self.numpys is None or not cnp.PyArray_CheckExact(x):
            return False
        cdef ptrdiff_t size = cnp.PyArray_SIZE(<cnp.ndarray>x)
        return size <= self.few or (size > MANY_BOOLS and cnp.PyArray_TYPE(<cnp.ndarray>x) == cnp.NPY_BOOL)
