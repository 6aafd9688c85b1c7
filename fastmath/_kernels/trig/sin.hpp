// sin(n pi/2 + r) is sin(r), cos(r), -sin(r) or -cos(r).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   sin float32: 0.897 at 0x1.f0f4bcp+10
//   sin float64: 0.905 at 0x1.f7431aeb84c6dp+1
#pragma once
#include "periodic.hpp"

namespace fastmath {

struct Sine {
  template <class T> static KERNEL Lanes<T> of(Angle<T> angle) { return in_quadrant(angle, near_zero(angle.r)); }

  // sin(r) and cos(r). Only the cosine's leading factor needs the low part of r, so the polynomials do not wait for it.
  template <class T> static KERNEL Results<Lanes<T>, Lanes<T>> near_zero(Pair<T> r) {
    const Lanes<T> square = r.hi * r.hi, full_square = mul_add(r.hi, r.hi, (r.hi + r.hi) * r.lo);
    return {r.hi + mul_add(r.hi * square, sin_tail(square), r.lo), {mul_add(full_square, cos_tail(square), 1)}};
  }

  template <class T> static KERNEL Lanes<T> in_quadrant(Angle<T> angle, Results<Lanes<T>, Lanes<T>> near_zero) {
    const Lanes<T> size = select(angle.in_odd_quadrant(), near_zero.rest.first, near_zero.first);
    return flip_sign(size, from_bits(angle.quadrant << (8 * sizeof(T) - 2)));
  }
};

template <class T> struct Sin : Periodic<T, Sine> {};

}  // namespace fastmath
