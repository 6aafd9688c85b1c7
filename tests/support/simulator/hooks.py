"""Puts Python functions in the place of those of a Cython module. This is CuPy's private API.

A module that `cimport`s a function takes its address from a capsule when it is imported. Each of our capsules holds a
C function of the same signature, which calls Python and, unlike a callback of ctypes, lets an exception through.
"""

import ctypes
import sysconfig

from . import engine

_SOURCE = """
#include <Python.h>
using CUdevice = int;
static PyObject* boxed(PyObject* x) { return Py_NewRef(x); }
static PyObject* boxed(long long x) { return PyLong_FromLongLong(x); }
template <class Result, class... Arguments> Result call(PyObject* function, Arguments... arguments) {
  PyObject* objects[] = {nullptr, boxed(arguments)...};
  PyObject* result = PyObject_Vectorcall(function, objects + 1, sizeof...(arguments), nullptr);
  for (PyObject* each : objects) Py_XDECREF(each);
  if constexpr (__is_same(Result, PyObject*)) return result;
  else {
    // The values by which CuPy's functions say that they raised.
    if (!result) return __is_same(Result, intptr_t) ? 0 : -1;
    Result value = PyFloat_Check(result) ? Result(PyFloat_AsDouble(result)) : Result(PyLong_AsLongLong(result));
    Py_DECREF(result);
    return value;
  }
}
"""

_name_of_capsule = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)


def _wrapper(name, signature):
    result, _, parameters = signature.removesuffix(")").partition("(")
    result = "PyObject*" if "*" in result else result
    # What follows Cython's flag is optional, and is dropped.
    types = [
        each for each in parameters.partition("int __pyx_skip_dispatch")[0].split(", ") if each not in ("", "void")
    ]
    declared = ", ".join(f"{type} x{i}" for i, type in enumerate(types))
    passed = "".join(f", x{i}" for i in range(len(types)))
    return f"""
    PyObject* python_{name};
    {result} hook_{name}({declared}) {{ return call<{result}>(python_{name}{passed}); }}"""


def replace(module, functions):
    """`functions` are by name. Only the modules that are imported later call them."""
    capsules = {name: module.__pyx_capi__[name] for name in functions}
    wrappers = "".join(_wrapper(name, _name_of_capsule(capsule).decode()) for name, capsule in capsules.items())
    flags = ["-std=c++17", f"-I{sysconfig.get_path('include')}"]
    library = ctypes.PyDLL(engine.built(f'{_SOURCE}extern "C" {{{wrappers}\n}}', flags))
    for name, function in functions.items():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(function))  # CuPy frees memory until the process ends
        ctypes.c_void_p.in_dll(library, f"python_{name}").value = id(function)
        _set_pointer(capsules[name], ctypes.cast(getattr(library, f"hook_{name}"), ctypes.c_void_p))
        setattr(module, name, function)
