// Comparisons for instruction sets whose masks are vectors of all-ones and all-zeros lanes.
#pragma once
#include "vector.hpp"

namespace fastmath::native {

template <int Size> using Flags = Register<typename Integers<Size>::Signed>;

template <class T> KERNEL Flags<sizeof(T)> less(Register<T> a, Register<T> b) { return (Flags<sizeof(T)>)(a < b); }
template <class T> KERNEL Flags<sizeof(T)> less_equal(Register<T> a, Register<T> b) {
  return (Flags<sizeof(T)>)(a <= b);
}
template <class T> KERNEL Flags<sizeof(T)> equal(Register<T> a, Register<T> b) { return (Flags<sizeof(T)>)(a == b); }
template <class T> KERNEL Flags<sizeof(T)> not_equal(Register<T> a, Register<T> b) {
  return (Flags<sizeof(T)>)(a != b);
}
template <int Size> KERNEL Flags<Size> both(Flags<Size> a, Flags<Size> b) { return a & b; }
template <int Size> KERNEL Flags<Size> either(Flags<Size> a, Flags<Size> b) { return a | b; }
template <int Size> KERNEL Flags<Size> invert(Flags<Size> flags) { return ~flags; }

}  // namespace fastmath::native
