"""What lets a subclass pass for `ndarray` itself: it can be taken off an array again, and it sees temporaries."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject

from fastmath._core.tasks cimport Function

import types

from fastmath._core.own_numpy import np

cnp.import_array()

cdef extern from "Python.h":
    """
    // A class statement would add the collector's header to each instance, which a plain array lacks.
    static PyObject* fastmath_bare_subclass(PyObject* base) {
      static PyType_Slot slots[] = {{0, NULL}};
      static PyType_Spec spec = {"fastmath.ndarray", 0, 0, Py_TPFLAGS_DEFAULT, slots};
      return PyType_FromSpecWithBases(&spec, base);
    }

    // What assigning to `__class__` does, which Python refuses for a class that was written in C.
    static void fastmath_become_base(PyObject* x) {
      PyTypeObject* subclass = Py_TYPE(x);
      if (PyType_HasFeature(subclass->tp_base, Py_TPFLAGS_HEAPTYPE)) Py_INCREF(subclass->tp_base);
      Py_SET_TYPE(x, subclass->tp_base);
      Py_DECREF(subclass);
    }

    static int fastmath_is_temporary(PyObject* x) {
    #if PY_VERSION_HEX >= 0x030E0000
      return PyUnstable_Object_IsUniqueReferencedTemporary(x);
    #else
      return Py_REFCNT(x) == 1;
    #endif
    }
    """
    object fastmath_bare_subclass(object)
    void fastmath_become_base(object)
    bint fastmath_is_temporary(PyObject*)
    Py_ssize_t PyVectorcall_NARGS(size_t)

cdef list removable_classes = []


def removable(template):
    """A subclass of `ndarray` with this class's methods, whose instances are laid out in memory as plain arrays are."""
    kind = fastmath_bare_subclass(np.ndarray)
    for name, member in vars(template).items():
        if callable(member) or name == "__doc__":
            setattr(kind, name, member)
    removable_classes.append(kind)
    return kind


def make_plain(x):
    """Turns an instance of a `removable` class into a plain array, for all who hold it. Anything else stays."""
    if type(x) in removable_classes:
        fastmath_become_base(x)


cdef object call_operator(BinaryOperator method, PyObject** arguments, size_t flagged_count, PyObject* names):
    if PyVectorcall_NARGS(flagged_count) != 2 or names != NULL:
        raise TypeError("an operator takes two operands")
    # Before anything here takes a reference to them.
    cdef bint first = fastmath_is_temporary(arguments[0]), second = fastmath_is_temporary(arguments[1])
    return method.operate(<object>arguments[0], <object>arguments[1], first, second)


@cython.final
cdef class BinaryOperator(Function):
    """A method that calls ``operate(self, other, self_is_temporary, other_is_temporary)``, by NumPy's own test."""

    cdef object operate

    def __init__(self, operate):
        self.operate = operate
        self.take_vectorcalls(<void*>call_operator, True)

    def __call__(self, a, b, /):
        return self.operate(a, b, False, False)

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)
