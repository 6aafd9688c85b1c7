// sin(n pi/2 + r) is sin(r), cos(r), -sin(r) or -cos(r).
#pragma once
#include "periodic.hpp"

namespace fastmath {

struct Sine {
  template <class T> static KERNEL Lanes<T> of(Angle<T> angle) {
    const Pair<T> r = angle.r;
    // Only the cosine's leading factor needs the low part of r, so the polynomials do not wait for it.
    const Lanes<T> square = r.hi * r.hi, full_square = mul_add(r.hi, r.hi, (r.hi + r.hi) * r.lo);
    const Lanes<T> sine = r.hi + mul_add(r.hi * square, sin_tail(square), r.lo);
    const Lanes<T> cosine = mul_add(full_square, cos_tail(square), 1);
    return flip_sign(select(angle.in_odd_quadrant(), cosine, sine), from_bits(angle.quadrant << (8 * sizeof(T) - 2)));
  }
};

template <class T> struct Sin : Periodic<T, Sine> {};

}  // namespace fastmath
