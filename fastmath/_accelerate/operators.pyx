"""``*``, ``/`` and ``**`` of arrays as written: NumPy's operators, with our functions where their bits differ.

NumPy writes over a large temporary only if Python itself has called the operator. A layout can depend on that, so its
rule is followed here.
"""

cimport numpy as cnp
from cpython.float cimport PyFloat_Check
from cpython.long cimport PyLong_CheckExact
from cpython.ref cimport Py_XINCREF, PyObject
from libcpp cimport bool as cpp_bool

from fastmath._accelerate.calls cimport FOREIGN, call_with, enter_namesake, is_refusal, size_of, sort_of, unmapped
from fastmath._accelerate.devices cimport float_dtype, short_cut_of
from fastmath._accelerate.counters cimport note_large_as_written, note_outcome
from fastmath._accelerate.drawing cimport enter_drawing
from fastmath._accelerate.items cimport enter_item, enter_store
from fastmath._accelerate.written cimport (
    DIVIDE,
    MULTIPLY,
    POWER,
    Operator,
    by_python,
    by_python_unchecked,
    raise_as_callers,
    serve_arrays,
)

from fastmath._core.layouts import LEAST_REUSED, numpy_reuses_temporaries
from fastmath._core.own_numpy import np
from fastmath._functions import function_for
from fastmath._ops.powers import ufunc_of_power
from fastmath._ops.registry import OPS

cnp.import_array()

cdef extern from "Python.h":
    """
    #if PY_VERSION_HEX >= 0x030E0000
    #define fastmath_is_temporary PyUnstable_Object_IsUniqueReferencedTemporary
    #else
    #define fastmath_is_temporary(x) (Py_REFCNT(x) == 1)
    #endif
    """
    bint is_temporary "fastmath_is_temporary"(PyObject*)
    long PyLong_AsLongAndOverflow(PyObject*, int*)

cdef object COMPLEX = (complex, np.complexfloating), NUMPYS_SCALAR = np.generic
#: Ours by name, each from its first use on.
cdef dict functions = {}
cdef Py_ssize_t LEAST_BYTES = LEAST_REUSED
cdef int OWN_AND_WRITEABLE = cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_WRITEABLE


cdef inline object ours(str name):
    found = functions.get(name)
    return functions.setdefault(name, function_for(OPS[name])) if found is None else found


cdef inline Py_ssize_t bytes_of(cnp.ndarray x) noexcept:
    return size_of(x) * cnp.PyArray_ITEMSIZE(x)


cdef inline bint is_large(PyObject* x) noexcept:
    return cnp.PyArray_CheckExact(<object>x) and bytes_of(<cnp.ndarray>x) >= LEAST_BYTES


cdef inline bint is_spare(PyObject* x) noexcept:
    """Whether it is a large array that only the interpreter's stack holds."""
    return is_large(x) and cnp.PyArray_CHKFLAGS(<cnp.ndarray>x, OWN_AND_WRITEABLE) and is_temporary(x)


cdef bint can_take_result(spare, other) except -1:
    other = np.asarray(other) if type(other) in (np.ndarray, bool, int, float, complex) else other
    if not isinstance(other, (np.ndarray, NUMPYS_SCALAR)) or other.shape not in ((), spare.shape):
        return False
    return np.can_cast(other.dtype, spare.dtype) and numpy_reuses_temporaries()


cdef inline bint is_complex(x) except -1:
    if cnp.PyArray_CheckExact(x):
        return cnp.PyArray_ISCOMPLEX(<cnp.ndarray>x)
    if type(x) is float or PyLong_CheckExact(x):
        return False
    return isinstance(x, COMPLEX)


cdef object power_on_device(a, b):
    short_cut = short_cut_of(b)
    note_outcome("call", 0, None)
    try:
        return ours("power")(a, b) if short_cut is None else ours(short_cut)(a)
    except Exception as error:
        if not is_refusal(error):
            raise
    return by_python(POWER, False, a, b)


cdef object operated(Operator op, bint in_place, a, b, bint a_is_spare, bint b_is_spare):
    if sort_of(a) == FOREIGN or sort_of(b) == FOREIGN:
        first, second = unmapped(a), unmapped(b)
        if (first is not a or second is not b) and sort_of(first) != FOREIGN and sort_of(second) != FOREIGN:
            result = operated(op, in_place, first, second, False, False)
            return a if result is first else result
        is_taken = op == POWER and not in_place and float_dtype([a, b]) is not None
        return power_on_device(a, b) if is_taken else by_python(op, in_place, a, b)
    cdef PyObject* operands[3]
    cdef int count = 2
    target, name = a if in_place and cnp.PyArray_CheckExact(a) else None, None
    if op == POWER:
        is_square = is_two(<PyObject*>b)
        short_cut = ("square" if is_square else ufunc_of_power(a.dtype, b)) if cnp.PyArray_CheckExact(a) else None
        if short_cut is None:
            name = "power"
        elif is_complex(a):
            name, count = short_cut, 1
        if a_is_spare and short_cut is not None and a.dtype.kind != "b" and numpy_reuses_temporaries():
            target = a
    else:
        if is_complex(a) or is_complex(b):
            name = "multiply" if op == MULTIPLY else "divide"
        if target is None and a_is_spare and (op == MULTIPLY or a.dtype.kind in "fc") and can_take_result(a, b):
            target = a
        elif target is None and b_is_spare and op == MULTIPLY and can_take_result(b, a):
            target = b
    if name is not None:
        note_outcome("call", 0, None)
        try:
            operands[0], operands[1] = <PyObject*>a, <PyObject*>b
            operands[count] = <PyObject*>target
            return call_with(ours(name), operands, count + (target is not None), ())
        except Exception as error:
            if not is_refusal(error):
                raise
    if target is b and target is not a:
        return by_python(op, True, b, a)
    return by_python(op, target is not None, a, b)


cdef inline bint is_small_and_real(PyObject* x) noexcept:
    if cnp.PyArray_CheckExact(<object>x):
        return not cnp.PyArray_ISCOMPLEX(<cnp.ndarray>x) and bytes_of(<cnp.ndarray>x) < LEAST_BYTES
    return PyFloat_Check(<object>x) or PyLong_CheckExact(<object>x)


cdef inline bint is_two(PyObject* x) noexcept:
    cdef int overflow
    return PyLong_CheckExact(<object>x) and PyLong_AsLongAndOverflow(x, &overflow) == 2


cdef PyObject* enter(Operator op, cpp_bool in_place, PyObject* a, PyObject* b) noexcept:
    if is_small_and_real(a) and (is_two(b) if op == POWER else is_small_and_real(b)):
        return by_python_unchecked(op, in_place, a, b)
    return enter_slowly(op, in_place, a, b)


cdef PyObject* enter_slowly(Operator op, cpp_bool in_place, PyObject* a, PyObject* b) noexcept:
    cdef bint a_is_spare = is_spare(a), b_is_spare = op != DIVIDE and is_spare(b)
    if is_large(a) or is_large(b):
        note_large_as_written()
    try:
        result = operated(op, in_place, <object>a, <object>b, a_is_spare, b_is_spare)
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


serve_arrays(np.ndarray, enter, enter_namesake, enter_drawing, enter_item, enter_store)
