// The calls in code that runs as written. They add no frame to a traceback, and as little time as a call can take.
#pragma once
#include <Python.h>

#include <cstring>
#include <utility>

namespace fastmath::written {

// Those whose bits on arrays may be ours.
enum Operator { multiply, divide, power };

// These are set once NumPy has been imported. No array exists before then.
inline PyTypeObject* ndarray;
inline PyObject* (*on_arrays)(Operator, bool in_place, PyObject*, PyObject*);
inline PyObject* (*namesake_of)(PyObject*);
inline PyObject* (*drawing_of)(PyObject*);
inline PyObject* (*item_of)(PyObject*, PyObject*);
inline int (*set_item_of)(PyObject*, PyObject*, PyObject*);

inline PyObject* by_python(Operator op, bool in_place, PyObject* a, PyObject* b) {
  if (op == multiply) return in_place ? PyNumber_InPlaceMultiply(a, b) : PyNumber_Multiply(a, b);
  if (op == divide) return in_place ? PyNumber_InPlaceTrueDivide(a, b) : PyNumber_TrueDivide(a, b);
  return in_place ? PyNumber_InPlacePower(a, b, Py_None) : PyNumber_Power(a, b, Py_None);
}

// CuPy's class is named ndarray too.
inline bool may_be_array(PyObject* x) {
  const char* const name = Py_TYPE(x)->tp_name;
  // Two letters tell these from NumPy's scalars, with no call.
  const auto is_named = [&](const char* wanted) {
    return name[0] == wanted[0] && name[1] == wanted[1] && !std::strcmp(name, wanted);
  };
  return Py_TYPE(x) == ndarray || (ndarray && (is_named("ndarray") || is_named("memmap")));
}

template <Operator Op, bool InPlace> PyObject* operate(PyObject* a, PyObject* b) {
  if (Op == multiply && PyFloat_CheckExact(a) && PyFloat_CheckExact(b)) {
    return PyFloat_FromDouble(PyFloat_AS_DOUBLE(a) * PyFloat_AS_DOUBLE(b));
  }
  return may_be_array(a) || may_be_array(b) ? on_arrays(Op, InPlace, a, b) : by_python(Op, InPlace, a, b);
}

template <Operator Op, bool InPlace> PyObject* call_operator(PyObject*, PyObject* const* operands, Py_ssize_t) {
  return operate<Op, InPlace>(operands[0], operands[1]);
}

inline PyObject* namesake(PyObject*, PyObject* function) {
  return namesake_of ? namesake_of(function) : Py_NewRef(function);
}

// By thread, the random numbers that machine code drew in a turn that it then undid. See machine/draws.py.
inline PyObject* undone_draws;

inline PyObject* drawing(PyObject*, PyObject* function) {
  if (!PyDict_GET_SIZE(undone_draws)) return Py_NewRef(function);
  PyObject* const thread = PyLong_FromUnsignedLong(PyThread_get_thread_ident());
  PyObject* const replay = thread ? PyDict_GetItem(undone_draws, thread) : nullptr;
  Py_XDECREF(thread);
  return replay ? PyMethod_New(replay, function) : thread ? Py_NewRef(function) : nullptr;
}

// The same for a call with arguments, which may ask for many numbers.
inline PyObject* drawing_many(PyObject*, PyObject* function) {
  PyObject* const found = drawing(nullptr, function);
  if (found != function || !drawing_of) return found;
  Py_DECREF(found);
  return drawing_of(function);
}

// Stands for the owner in `owner[key] *= x` or `owner.name *= x`, and then for the value that it has read.
struct Update {
  PyObject_HEAD
  PyObject *owner, *value;

  static inline PyTypeObject* type;
  static Update& of(PyObject* self) { return *reinterpret_cast<Update*>(self); }

  static PyObject* make(PyObject*, PyObject* owner) {
    PyObject* const self = type->tp_alloc(type, 0);
    if (self) of(self).owner = Py_NewRef(owner);
    return self;
  }

  template <PyObject* (*Read)(PyObject*, PyObject*)> static PyObject* read(PyObject* self, PyObject* key) {
    Py_XSETREF(of(self).value, Read(of(self).owner, key));
    return of(self).value ? Py_NewRef(self) : nullptr;
  }

  template <int (*Write)(PyObject*, PyObject*, PyObject*)>
  static int write(PyObject* self, PyObject* key, PyObject* x) {
    return Write(of(self).owner, key, x);
  }

  template <Operator Op> static PyObject* update(PyObject* self, PyObject* operand) {
    PyObject* const value = std::exchange(of(self).value, nullptr);
    if (!value) Py_RETURN_NOTIMPLEMENTED;
    PyObject* const result = operate<Op, true>(value, operand);
    Py_DECREF(value);
    return result;
  }

  static PyObject* raise(PyObject* self, PyObject* exponent, PyObject*) { return update<power>(self, exponent); }

  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(of(self).owner);
    Py_VISIT(of(self).value);
    return 0;
  }

  static void free(PyObject* self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(of(self).owner);
    Py_XDECREF(of(self).value);
    type->tp_free(self);
    Py_DECREF(type);
  }
};

// Stands for the array in `array[key]`, whose key may be a mask or indices.
struct Indexing {
  static inline PyTypeObject* type;

  static PyObject* make(PyObject*, PyObject* owner) {
    if (Py_TYPE(owner) != ndarray) return Py_NewRef(owner);
    PyObject* const self = type->tp_alloc(type, 0);
    if (self) Update::of(self).owner = Py_NewRef(owner);
    return self;
  }

  static PyObject* read(PyObject* self, PyObject* key) { return item_of(Update::of(self).owner, key); }
  static int write(PyObject* self, PyObject* key, PyObject* x) { return set_item_of(Update::of(self).owner, key, x); }

  static void free(PyObject* self) {
    Py_DECREF(Update::of(self).owner);
    type->tp_free(self);
    Py_DECREF(type);
  }
};

template <Operator Op, bool InPlace> PyMethodDef method_of(const char* name) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_operator<Op, InPlace>)), METH_FASTCALL};
}

// The operators are named as in Python's `operator`. Returns -1 with an error set if it fails.
inline int add_functions(PyObject* module) {
  const auto slot = [](int number, auto* function) { return PyType_Slot{number, reinterpret_cast<void*>(function)}; };
  PyType_Slot slots[] = {
      slot(Py_mp_subscript, Update::read<PyObject_GetItem>),
      slot(Py_mp_ass_subscript, Update::write<PyObject_SetItem>),
      slot(Py_tp_getattro, Update::read<PyObject_GetAttr>),
      slot(Py_tp_setattro, Update::write<PyObject_SetAttr>),
      slot(Py_nb_inplace_multiply, Update::update<multiply>),
      slot(Py_nb_inplace_true_divide, Update::update<divide>),
      slot(Py_nb_inplace_power, Update::raise),
      slot(Py_tp_traverse, Update::traverse),
      slot(Py_tp_dealloc, Update::free),
      {},
  };
  const unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyType_Spec spec = {"fastmath._accelerate.written.Update", sizeof(Update), 0, flags, slots};
  Update::type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  PyType_Slot of_indexing[] = {
      slot(Py_mp_subscript, Indexing::read), slot(Py_mp_ass_subscript, Indexing::write),
      slot(Py_tp_dealloc, Indexing::free), {},
  };
  const unsigned untracked = flags & ~unsigned(Py_TPFLAGS_HAVE_GC);
  spec = {"fastmath._accelerate.written.Indexing", sizeof(Update), 0, untracked, of_indexing};
  Indexing::type = Update::type ? reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec)) : nullptr;
  static PyMethodDef functions[] = {
      method_of<multiply, false>("mul"),   method_of<multiply, true>("imul"),
      method_of<divide, false>("truediv"), method_of<divide, true>("itruediv"),
      method_of<power, false>("pow"),      method_of<power, true>("ipow"),
      {"namesake", namesake, METH_O},      {"updating", Update::make, METH_O},
      {"drawing", drawing, METH_O},        {"indexing", Indexing::make, METH_O},
      {"drawing_many", drawing_many, METH_O},
      {},
  };
  if (!(undone_draws = PyDict_New()) || PyModule_AddObjectRef(module, "undone_draws", undone_draws)) return -1;
  return Indexing::type ? PyModule_AddFunctions(module, functions) : -1;
}

}  // namespace fastmath::written
