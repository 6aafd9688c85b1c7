// The complex kernels that work on each part by itself.
#pragma once
#include "../arithmetic/basic.hpp"
#include "../piecewise/comparisons.hpp"
#include "numbers.hpp"

namespace fastmath {

template <class T> struct Add<Complex<T>> : IeeeErrors {
  static KERNEL ComplexLanes<T> apply(ComplexLanes<T> a, ComplexLanes<T> b) { return a + b; }
};

template <class T> struct Subtract<Complex<T>> : IeeeErrors {
  static KERNEL ComplexLanes<T> apply(ComplexLanes<T> a, ComplexLanes<T> b) { return a - b; }
};

template <class T> struct Conjugate<Complex<T>> {
  static KERNEL ComplexLanes<T> apply(ComplexLanes<T> z) { return {z.re, -z.im}; }
};

template <class T> struct Isinf<Complex<T>> {
  static KERNEL Mask<T> apply(ComplexLanes<T> z) { return is_infinite(z); }
};

template <class T> struct Isfinite<Complex<T>> {
  static KERNEL Mask<T> apply(ComplexLanes<T> z) { return is_finite(z); }
};

template <class C> struct Real {
  static KERNEL auto apply(Lanes<C> z) { return z.re; }
};

template <class C> struct Imag {
  static KERNEL auto apply(Lanes<C> z) { return z.im; }
};

template <class C> struct FromParts {
  using Part = decltype(Lanes<C>::re);
  static KERNEL Lanes<C> apply(Part re, Part im) { return {re, im}; }
};

}  // namespace fastmath
