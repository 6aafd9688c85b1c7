// Rounding to a whole number.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T, Rounding Mode> struct ToWhole {
  static KERNEL Lanes<T> apply(Lanes<T> x) {
    if constexpr (is_float<T>) return Lanes<T>::of(native::round<Mode>(x.raw));
    else return x;
  }
};

template <class T> struct Rint : ToWhole<T, Rounding::nearest> {};
template <class T> struct Floor : ToWhole<T, Rounding::down> {};
template <class T> struct Ceil : ToWhole<T, Rounding::up> {};
template <class T> struct Trunc : ToWhole<T, Rounding::toward_zero> {};

}  // namespace fastmath
