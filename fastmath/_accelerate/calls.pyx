"""Makes one call: of fastmath's namesake if the arguments are plain, and otherwise as it was written."""

cimport cython
cimport numpy as cnp
from cpython.complex cimport PyComplex_CheckExact
from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_CheckExact
from cpython.number cimport PyNumber_Power
from cpython.ref cimport Py_XINCREF

from fastmath._accelerate.guards cimport raise_as_callers

import operator
import types

import numpy as np

from fastmath._accelerate import callees
from fastmath._core.dtypes import is_device_array
from fastmath._fusion import reads

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

cdef extern from "numpy/arrayobject.h":
    bint is_numpy_scalar "PyArray_CheckAnyScalarExact"(object)

cdef enum:
    LONGEST_PLAIN_SEQUENCE = 32

cdef dict WAYS = {"arrays": ARRAYS, "options": OPTIONS, "ours": OURS, "pure": PURE}
cdef object NUMPYS_NUMBERS = (np.number, np.bool_), TIMEDELTA = np.timedelta64, NDARRAY = np.ndarray, DTYPE = np.dtype
cdef object POW = operator.pow, BUILTIN = types.BuiltinFunctionType, METHOD = types.MethodType
#: By the identity of a function, which its entry keeps alive, and by the name of an array's method.
cdef dict known = {}, methods = {}
cdef Callee STRANGER = new_callee(None, None)
cdef Callee POWER = new_callee(pow, callees.use_of_operator("pow")[2])


cdef Sort sort_of(x) except *:
    if cnp.PyArray_CheckExact(x):
        if not cnp.PyTypeNum_ISNUMBER(cnp.PyArray_TYPE(<cnp.ndarray>x)):
            return FOREIGN
        return ARRAY if cnp.PyArray_NDIM(<cnp.ndarray>x) else NUMBER
    if PyFloat_CheckExact(x) or PyLong_CheckExact(x) or PyComplex_CheckExact(x) or type(x) is bool:
        return NUMBER
    if is_numpy_scalar(x):
        return NUMBER if isinstance(x, NUMPYS_NUMBERS) and type(x) is not TIMEDELTA else FOREIGN
    return ARRAY if type(x).__name__ == "ndarray" and is_device_array(x) else FOREIGN


cdef bint is_option(x) except -1:
    """Whether it is a constant such as an axis or a dtype, which means the same whenever it is equal."""
    if type(x) is tuple:
        return all([PyLong_CheckExact(each) for each in <tuple>x])
    return x is None or type(x) in (int, bool, str, type) or isinstance(x, DTYPE)


cdef bint is_power_of_bools(Callee callee, base) except -1:
    """NumPy's operator gives another dtype there than its function does."""
    return callee.theirs is POW and getattr(base, "dtype", None) == bool


cdef bint is_plain(x) except -1:
    if sort_of(x) != FOREIGN or x is Ellipsis or type(x) is slice:
        return True
    if type(x) is not tuple and type(x) is not list:
        return is_option(x)
    return all([is_plain(each) for each in x[:LONGEST_PLAIN_SEQUENCE]])


cdef object call_with(function, PyObject** arguments, Py_ssize_t count, tuple keywords):
    """The last arguments are those that the keywords name."""
    if not keywords:
        return PyObject_Vectorcall(function, arguments, count, NULL)
    return PyObject_Vectorcall(function, arguments, count - len(keywords), <PyObject*>keywords)


cdef PyObject* enter(Callee callee, PyObject** arguments, size_t flagged_count, PyObject* names) noexcept:
    try:
        keywords = () if names == NULL else <tuple>names
        result = callee.call(arguments, PyVectorcall_NARGS(flagged_count) + len(keywords), keywords)
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


@cython.final
cdef class Callee(Function):
    """A function, with its `Use`. A method's first argument is its owner."""

    cdef object call(self, PyObject** arguments, Py_ssize_t count, tuple keywords):
        cdef Py_ssize_t i
        cdef bint is_ours = self.ours is not None and not (self.is_operator or (self.is_method and self.is_exact))
        for i in range(count):
            is_ours = is_ours and is_plain(<object>arguments[i])
        if is_ours:
            return call_with(self.ours, arguments, count, keywords)
        if self.is_method:
            return call_with(getattr(<object>arguments[0], self.theirs), arguments + 1, count - 1, keywords)
        return call_with(self.theirs, arguments, count, keywords)

    cdef bint changes_nothing(self, PyObject** arguments, Py_ssize_t count, tuple keywords) except -1:
        cdef Py_ssize_t i
        if self.way == UNKNOWN or self.may_write or "out" in keywords or "overwrite_input" in keywords:
            return False
        for i in range(count):
            x = <object>arguments[i]
            if not is_plain(x) or (self.first_out <= i < count - len(keywords) and cnp.PyArray_Check(x)):
                return False
        return True


cdef Callee new_callee(theirs, use):
    cdef Callee callee = Callee()
    callee.take_vectorcalls(<void*>enter, False)
    callee.theirs, callee.way = theirs, UNKNOWN
    if use is not None:
        callee.way, callee.ours = WAYS[use.kind], use.ours
        callee.first_out = 2 if type(theirs) is str else min(reads.arguments_before_out(theirs), 64)
        callee.is_operator, callee.may_write = theirs is abs, reads.trust_in(use.ours) == "writes"
        callee.operand_count, callee.is_exact = use.operand_count, use.is_exact
    return callee


cdef Callee callee_of(function):
    found = known.get(<size_t><PyObject*>function)
    if found is None and type(function) is METHOD:
        return STRANGER
    if found is None:
        use = callees.use_of(function)
        if use is None:
            return STRANGER
        found = known[<size_t><PyObject*>function] = new_callee(function, use)
    return <Callee>found


cdef Callee callee_of_method(str name):
    cdef Callee found = methods.get(name)
    if found is None:
        found = new_callee(name, callees.use_of_method(name))
        found.is_method = True
        methods[name] = found
    return found


cdef object namesake(function):
    """What to call in its place."""
    cdef Callee callee
    if type(function) is BUILTIN and type(function.__self__) is NDARRAY:
        callee = callee_of_method(function.__name__)
        return function if callee.ours is None else types.MethodType(callee, function.__self__)
    callee = callee_of(function)
    return function if callee.ours is None else callee


cdef PyObject* enter_namesake(Namesake self, PyObject** arguments, size_t count, PyObject* names) noexcept:
    try:
        result = self.of(<object>arguments[0])
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


@cython.final
cdef class Namesake(Function):
    """In the plain copy of some code, it gives what to call in place of a function that rounds otherwise than ours."""

    cdef Callee latest

    def __cinit__(self):
        self.latest = STRANGER
        self.take_vectorcalls(<void*>enter_namesake, False)

    def __neg__(self):
        return self

    def __reduce__(self):
        return Namesake, ()

    cdef object of(self, function):
        cdef Callee callee
        with cython.critical_section(self):
            callee = self.latest
        if callee.theirs is function and function is not None:
            return callee
        found = namesake(function)
        if type(found) is Callee:
            with cython.critical_section(self):
                self.latest = <Callee>found
        return found


cdef PyObject* enter_power(Power self, PyObject** arguments, size_t count, PyObject* names) noexcept:
    try:
        a, b = <object>arguments[0], <object>arguments[1]
        if (cnp.PyArray_CheckExact(a) or cnp.PyArray_CheckExact(b)) and is_our_power(a, b):
            result = POWER.ours(a, b)
        else:
            result = PyNumber_Power(a, b, None)
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


cdef bint is_our_power(a, b) except -1:
    return sort_of(a) != FOREIGN and sort_of(b) != FOREIGN and np.result_type(a, b).kind in "fc"


@cython.final
cdef class Power(Function):
    """The same for ``**``."""

    def __cinit__(self):
        self.take_vectorcalls(<void*>enter_power, False)

    def __neg__(self):
        return self

    def __reduce__(self):
        return Power, ()
