// What machine code calls to make arrays, to store into them, and to run kernels. See objects.hpp for the rules.
#pragma once
#include <numpy/ufuncobject.h>

#include <algorithm>
#include <atomic>

#include "_accelerate/machine/objects.hpp"
#include "_runtime/folding.hpp"

namespace fastmath::machine {

enum Layout { has_packed_rows = 1, is_ordered = 2, is_packed = 4 };

// The bits of `Layout`, or -1 if it is not a plain array that machine code can read.
inline int layout_of(PyObject* x) {
  if (!PyArray_CheckExact(x)) return -1;
  PyArrayObject* const array = array_of(x);
  const int last = PyArray_NDIM(array) - 1;
  if (last < 0 || last >= most_axes || !PyArray_ISBEHAVED_RO(array) || PyDataType_METADATA(PyArray_DESCR(array))) {
    return -1;
  }
  if (PyArray_IS_C_CONTIGUOUS(array)) return has_packed_rows | is_ordered | is_packed;
  const Strided strided = strided_of(array);
  return (strided.strides[last] == strided.item_size) * has_packed_rows | (!last || strided.is_ordered()) * is_ordered;
}

FASTMATH_EXPORT Truth fastmath_is_array(PyObject* x, Count type, Count axis_count, Count layout) {
  const int found = layout_of(x);
  if (found < 0 || (found & layout) != layout) return false;
  return PyArray_TYPE(array_of(x)) == type && PyArray_NDIM(array_of(x)) == axis_count;
}

// A new array in C order. The place that makes it has three slots, since a variable may hold the last array from
// there, and the turn's start the one before. One that nothing else holds is used again.
FASTMATH_EXPORT PyObject* fastmath_new_array(
    Transaction* t, PyObject** slots, Undo* top, Count type, const Strided* like) {
  PyObject** spare = slots;
  for (PyObject** slot = slots; slot < slots + 3; slot++) {
    if (*slot && Py_REFCNT(*slot) > 1) continue;
    if (*slot && std::equal(like->shape, like->shape + like->axis_count, PyArray_DIMS(array_of(*slot)))) return *slot;
    if (*slot || (*spare && Py_REFCNT(*spare) > 1)) spare = slot;
  }
  t->release(std::exchange(*spare, nullptr));
  t->free_retired_arrays(top);
  return t->keep(spare, PyArray_SimpleNew(like->axis_count, like->shape, type));
}

FASTMATH_EXPORT PyObject* fastmath_view(
    Transaction* t, PyObject** slot, PyObject* owner, Count serial, Count type, const Strided* x) {
  if (!serial) return owner;
  BoxedView& known = t->views[serial & 15];
  if (known.object && known.serial == serial) return t->keep(slot, Py_NewRef(known.object));
  const int flags = PyArray_FLAGS(array_of(owner)) & (NPY_ARRAY_WRITEABLE | 1u << 31);  // the last warns of a write
  PyObject* view = PyArray_New(&PyArray_Type, x->axis_count, x->shape, type, x->strides, x->data, 0, flags, nullptr);
  if (view && PyArray_SetBaseObject(array_of(view), Py_NewRef(owner))) Py_CLEAR(view);
  t->release(known.object);
  known = {serial, Py_XNewRef(view)};
  t->has_views = true;
  return t->keep(slot, view);
}

// In elements: the least that a thread is given. Loops of one size are all cut alike, or none is, so that each thread
// finds its part of every array in its own cache.
constexpr Count least_part = 1 << 14;

// Calls `work(first, count)` for stretches of `length` indices, which stand for `size` elements.
template <class Work> void share(const Transaction* t, Count length, Count size, Work work) {
  if (size < 2 * least_part || length < 2) return work(0, length);
  const auto take = [&](int part, int count) {
    const Count first = length * part / count;
    work(first, length * (part + 1) / count - first);
  };
  const auto call = [](void* given, int part, int count) { (*static_cast<decltype(take)*>(given))(part, count); };
  hooks.share(std::min(size / least_part, length), t->thread_limit, call, const_cast<void*>((const void*)&take));
}

FASTMATH_EXPORT Truth fastmath_share(
    Transaction* t, void (*loop)(void*, Count, Count), void* operands, Count length, Count size) {
  std::atomic<int> flags = 0;  // another thread begins with ours, and keeps those that it raises to itself
  share(t, length, size, [&](Count first, Count count) {
    loop(operands, first, count);
    if (const int raised = read_flags()) flags |= raised;
  });
  return !(flags & t->watched);
}

template <Transfer How> void transfer_shared(const Transaction* t, const Strided& x, char* packed) {
  const Count size = x.size();
  share(t, x.shape[0], size, [&](Count first, Count count) {
    if (count == x.shape[0]) return transfer<How>(x, packed);
    Strided part = x;
    part.data += first * x.strides[0], part.shape[0] = count;
    transfer<How>(part, packed + first * (size / x.shape[0]) * x.item_size);
  });
}

FASTMATH_EXPORT void fastmath_pack(Transaction* t, const Strided* x, char* packed) {
  transfer_shared<Transfer::pack>(t, *x, packed);
}

// Packed room for the target's new elements, which `fastmath_exchange` then swaps with its old ones.
FASTMATH_EXPORT char* fastmath_reserve(Transaction* t, const Strided* target) {
  if (target->size() && target->may_overlap_itself()) return nullptr;
  char* const room = t->saved_top;
  const std::size_t size = (target->bytes() + 63) / 64 * 64;
  if (!t->has_room() || size > std::size_t(t->saved + saved_room - room)) return t->too_long(), nullptr;
  t->saved_top += size;
  return room;
}

inline void note_saved(Transaction* t, Undo* top, const Strided* target, char* saved) {
  t->changes.push_back({Change::elements, top, nullptr, nullptr, nullptr, 0, *target, saved});
}

// As in an inner loop, which stores to the same elements at each of its turns.
inline bool was_saved(const Transaction* t, const Strided& target) {
  if (target.bytes() < 1024) return false;  // saving it again is sooner done than looking
  const auto is_same = [&](const Change& change) { return change.kind == Change::elements && change.target == target; };
  return std::any_of(t->changes.end() - std::min<std::size_t>(t->changes.size(), 32), t->changes.end(), is_same);
}

FASTMATH_EXPORT void fastmath_exchange(Transaction* t, Undo* top, const Strided* target, char* packed) {
  if (was_saved(t, *target)) {
    t->saved_top = packed;
    return transfer_shared<Transfer::unpack>(t, *target, packed);
  }
  transfer_shared<Transfer::exchange>(t, *target, packed);
  note_saved(t, top, target, packed);
}

// Saves the target's elements, so that its new ones can go straight there. It does nothing, and gives 0, if the memory
// of one of these arrays may be the target's. `room` is the latest that was reserved.
FASTMATH_EXPORT Truth fastmath_save_if_apart(
    Transaction* t, Undo* top, const Strided* target, char* room, Truth is_fresh, PyObject** arrays, Count count) {
  const auto overlaps = [&](PyObject* x) { return strided_of(array_of(x)).may_overlap(*target); };
  if (std::any_of(arrays, arrays + count, overlaps)) return false;
  if (is_fresh || was_saved(t, *target)) return t->saved_top = room, true;
  transfer_shared<Transfer::pack>(t, *target, room);
  return note_saved(t, top, target, room), true;
}

// Before a store that NumPy makes.
FASTMATH_EXPORT Truth fastmath_save(Transaction* t, Undo* top, const Strided* target) {
  char* const room = fastmath_reserve(t, target);
  if (room) transfer<Transfer::pack>(*target, room), note_saved(t, top, target, room);
  return room != nullptr;
}

// One of our functions, on operands of one shape. The last is the result.
FASTMATH_EXPORT Truth fastmath_kernel(Transaction* t, Constant* kernel, const Strided* operands, Count count) {
  char* data[max_loop_inputs + 1];
  std::ptrdiff_t strides[(max_loop_inputs + 1) * most_axes];
  const int axis_count = operands->axis_count;
  for (int i = 0; i < count; i++) {
    data[i] = operands[i].data;
    for (int axis = 0; axis < axis_count; axis++) strides[i * axis_count + axis] = operands[i].strides[axis];
  }
  if (!operands->size()) return true;
  if (!has_clean_flags(t)) return false;
  const Operands all = {axis_count, reinterpret_cast<const std::ptrdiff_t*>(operands->shape), data, strides};
  const int errors = hooks.execute(kernel->address, &all);
  write_flags(0);
  return !(flags_for(errors) & t->watched) && !(errors & out_of_memory);
}

// One of our reductions, of packed terms. `fold->object` is the function, which serves what the short way does not.
FASTMATH_EXPORT Truth fastmath_fold(
    Transaction* t, Constant* fold, Count type, char* terms, Count count, char* result) {
  if (!count || !has_clean_flags(t)) return false;
  const bool is_done = fold_short_row(*static_cast<const Folding*>(fold->address), terms, count, result);
  write_flags(0);
  if (is_done) return true;
  const npy_intp length = count;
  PyObject* const array = PyArray_SimpleNewFromData(1, &length, type, terms);
  PyObject* const found = array ? call_strictly(t, fold->object, &array, 1, nullptr) : nullptr;
  Py_XDECREF(array);
  if (!found) return t->note_error(), false;
  PyArray_ScalarAsCtype(found, result);
  Py_DECREF(found);
  return true;
}

// The routine that `np.dot` calls for two packed vectors.
FASTMATH_EXPORT void fastmath_dot(Constant* dtype, char* a, char* b, Count count, char* result) {
  auto* const descr = reinterpret_cast<PyArray_Descr*>(dtype->object);
  const npy_intp size = PyDataType_ELSIZE(descr);
  PyDataType_GetArrFuncs(descr)->dotfunc(a, size, b, size, result, count, nullptr);
}

// The loop that `@` calls. A vector is given as a matrix with a length of 1 and a stride of 0, as NumPy gives it.
FASTMATH_EXPORT void fastmath_matmul(Constant* loop, const Strided* operands) {
  const Strided &a = operands[0], &b = operands[1], &c = operands[2];
  char* data[] = {a.data, b.data, c.data};
  const npy_intp lengths[] = {1, a.shape[0], a.shape[1], b.shape[1]};
  const npy_intp steps[] = {
      0, 0, 0, a.strides[0], a.strides[1], b.strides[0], b.strides[1], c.strides[0], c.strides[1]};
  reinterpret_cast<PyUFuncGenericFunction>(const_cast<void*>(loop->address))(data, lengths, steps, nullptr);
}

}  // namespace fastmath::machine
