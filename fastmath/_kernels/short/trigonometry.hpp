// The trigonometric functions and their inverses. One polynomial for sin covers half a turn, and so serves cos too.
#pragma once
#include "../trig/reduce.hpp"
#include "short.hpp"

namespace fastmath {

// A whole number n, rounded from x factor, and a word whose sign bit says whether it is odd.
template <class T> struct NearestWhole {
  Lanes<T> n, oddness;

  KERNEL NearestWhole(Lanes<T> x, T factor) : NearestWhole(mul_add(x, factor, quadrant_shifter<T>)) {}

 private:
  KERNEL explicit NearestWhole(Lanes<T> shifted)
      : n(shifted - quadrant_shifter<T>), oddness(from_bits(bits(shifted) << (8 * sizeof(T) - 1))) {}
};

template <class T> KERNEL Lanes<T> less_half_turns(Lanes<T> x, Lanes<T> count, T unit = 1) {
  return mul_add(count, -pi_lo<T> * unit, mul_add(count, -pi_hi<T> * unit, x));
}

// sin(n pi + r), for |r| up to pi/2.
template <class T> KERNEL Lanes<T> short_sine(NearestWhole<T> half_turns, Lanes<T> r) {
  const Lanes<T> square = r * r;
  return from_bits(bits(mul_add(r * square, short_sin_tail(square), r)) ^ bits(half_turns.oddness));
}

struct ShortSin {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const NearestWhole<T> half_turns(x, inverse_pi<T>);
    return short_sine(half_turns, less_half_turns(x, half_turns.n));
  }
};

struct ShortCos {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const NearestWhole<T> half_turns(x + half_pi_hi<T>, inverse_pi<T>);
    return short_sine(half_turns, less_half_turns(x, half_turns.n - T(0.5)));
  }
};

// sin(pi x). The addition makes every zero positive.
template <class T> KERNEL Lanes<T> short_sine_of_half_turns(Lanes<T> x) {
  const NearestWhole<T> half_turns(x, 1);
  return short_sine(half_turns, (x - half_turns.n) * pi_hi<T>) + 0;
}

struct ShortSinpi {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) { return flip_sign(short_sine_of_half_turns(abs(x)), x); }
};

struct ShortCospi {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) { return short_sine_of_half_turns(x + T(0.5)); }
};

// With g = r cot(r), tan(n pi/2 + r) is r / g or -g / r.
struct ShortTan {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const NearestWhole<T> quarters(x, two_over_pi<T>);
    const Lanes<T> r = less_half_turns(x, quarters.n, T(0.5)), square = r * r;
    const Lanes<T> g = mul_add(square, short_cot_tail(square), 1);
    const Mask<T> odd = has_sign_bit(quarters.oddness);
    return select(odd, -g, r) / select(odd, r, g);
  }
};

// asin(a) for a up to 1/2, and beyond that asin(sqrt((1 - a) / 2)).
template <class T> KERNEL Lanes<T> short_reduced_arcsin(Lanes<T> a) {
  const Lanes<T> z = min(a * a, mul_add(a, -0.5, 0.5)), s = select(a > T(0.5), sqrt(z), a);
  return mul_add(s * z, short_arcsin_tail(z), s);
}

struct ShortArcsin {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const Lanes<T> y = short_reduced_arcsin(abs(x));
    return flip_sign(select(abs(x) > T(0.5), mul_add(y, -2, half_pi_hi<T>), y), x);
  }
};

struct ShortArccos {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    using V = Lanes<T>;
    const V y = flip_sign(short_reduced_arcsin(abs(x)), x), end = half_pi_hi<T> - flip_sign(V(half_pi_hi<T>), x);
    return select(abs(x) > T(0.5), mul_add(y, 2, end), half_pi_hi<T> - y);
  }
};

// As in arctan.hpp, the point (1, |x|) is turned back by 0, 1 or 2 eighths of a turn.
struct ShortArctan {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    using V = Lanes<T>;
    const V a = abs(x), across = select(a > T(0.41421), V(1), 0), along = select(a < T(2.41421), V(1), 0);
    const V q = mul_add(a, along, -across) / mul_add(a, across, along), square = q * q;
    const V rest = mul_add(q * square, short_arctan_tail(square), q);
    return flip_sign(mul_add((across - along) + 1, half_pi_hi<T> / 2, rest), x);
  }
};

}  // namespace fastmath
