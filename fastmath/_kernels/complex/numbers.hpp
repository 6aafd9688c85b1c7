// Complex numbers. In memory the two parts of each lie together. In lanes, each part has a vector of its own.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T> struct Complex { T re, im; };
using c64 = Complex<f32>;
using c128 = Complex<f64>;

template <class T> constexpr bool is_complex = false;
template <class T> constexpr bool is_complex<Complex<T>> = true;
template <class T> constexpr int lane_size<Complex<T>> = sizeof(T);

template <class T> struct Lanes<Complex<T>> {
  using Element = Complex<T>;
  static constexpr int width = Lanes<T>::width;

  Lanes<T> re, im;

  Lanes() = default;
  KERNEL Lanes(Lanes<T> re, Lanes<T> im) : re(re), im(im) {}
  KERNEL Lanes(Element value) : re(value.re), im(value.im) {}

  friend KERNEL Lanes operator+(Lanes a, Lanes b) { return {a.re + b.re, a.im + b.im}; }
  friend KERNEL Lanes operator-(Lanes a, Lanes b) { return {a.re - b.re, a.im - b.im}; }
  friend KERNEL Lanes operator-(Lanes a) { return {-a.re, -a.im}; }
  friend KERNEL Lanes operator*(Lanes a, Lanes<T> b) { return {a.re * b, a.im * b}; }
  friend KERNEL Mask<T> operator==(Lanes a, Lanes b) { return (a.re == b.re) & (a.im == b.im); }
  friend KERNEL Mask<T> operator!=(Lanes a, Lanes b) { return (a.re != b.re) | (a.im != b.im); }
  friend KERNEL Lanes select(Mask<T> mask, Lanes a, Lanes b) {
    return {select(mask, a.re, b.re), select(mask, a.im, b.im)};
  }
};

template <class T> using ComplexLanes = Lanes<Complex<T>>;

// As in C99, a number with an infinite part is infinite, even if the other is NaN.
template <class T> KERNEL Mask<T> is_infinite(ComplexLanes<T> z) { return is_infinite(z.re) | is_infinite(z.im); }
template <class T> KERNEL Mask<T> is_finite(ComplexLanes<T> z) { return is_finite(z.re) & is_finite(z.im); }
template <class T> KERNEL Mask<T> is_zero(ComplexLanes<T> z) { return (z.re == 0) & (z.im == 0); }

// The larger magnitude of the two parts, or NaN.
template <class T> KERNEL Lanes<T> larger_part(ComplexLanes<T> z) {
  return from_bits(max(signed_bits(abs(z.re)), signed_bits(abs(z.im))));
}

}  // namespace fastmath
