// The trigonometric functions and their inverses, correctly rounded.
#pragma once
#include "../inverse_trig/arccos.hpp"
#include "../inverse_trig/arctan.hpp"
#include "../short/trigonometry.hpp"
#include "../trig/cos.hpp"
#include "../trig/half_turns.hpp"
#include "../trig/tan.hpp"
#include "correct.hpp"
#include "series.hpp"

namespace fastmath {

// sin(quadrant pi/2 + r)
KERNEL Fine fine_sine_in(U64 quadrant, Fine r) {
  return select((quadrant & 1) == 0, fine_sin(r), fine_cos(r)).scaled(flip_sign(F64(1), from_bits(quadrant << 62)));
}

// sin(x + quarter_turns pi/2)
inline OUT_OF_LINE Fine fine_sine(F64 x, u64 quarter_turns) {
  const Angle<f64> moderate = reduce_moderate_angle<0>(x), huge = reduce_huge_angle<0>(x);
  const Mask<f64> is_huge = abs(x) > moderate_angle<f64>;
  const Fine r = tidied(select(is_huge, Fine::of(huge.r), Fine::of(moderate.r)));
  return fine_sine_in(select(is_huge, huge.quadrant, moderate.quadrant) + quarter_turns, r);
}

// sin(pi x + quarter_turns pi/2)
KERNEL Fine fine_sine_of_half_turns(F64 x, u64 quarter_turns) {
  const F64 shifted = mul_add(x, 2, quadrant_shifter<f64>), r = mul_add(shifted - quadrant_shifter<f64>, -0.5, x);
  return fine_sine_in(bits(shifted) + quarter_turns, fine(r) * Fine{pi_hi<f64>, pi_lo<f64>});
}

struct CorrectSin : Correct<Sin, ShortSin, 42, CorrectSin> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_sine(x, 0), fine(m)); }
};

struct CorrectCos : Correct<Cos, ShortCos, 42, CorrectCos> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_sine(x, 1), fine(m)); }
};

struct CorrectTan : Correct<Tan, ShortTan, 38, CorrectTan> {
  static KERNEL F64 excess(F64 x, F64 m) {
    const Fine cosine = fine_sine(x, 1);
    return flip_sign(difference(fine_sine(x, 0), fine(m) * cosine), cosine.hi);
  }
};

struct CorrectSinpi : Correct<Sinpi, ShortSinpi, 42, CorrectSinpi> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_sine_of_half_turns(x, 0), fine(m)); }
};

struct CorrectCospi : Correct<Cospi, ShortCospi, 42, CorrectCospi> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_sine_of_half_turns(x, 1), fine(m)); }
};

struct CorrectArcsin : Correct<Arcsin, ShortArcsin, 38, CorrectArcsin> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(x), fine_sin(fine(m))); }
};

struct CorrectArccos : Correct<Arccos, ShortArccos, 39, CorrectArccos> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_cos(fine(m)), fine(x)); }
};

struct CorrectArctan : Correct<Arctan, ShortArctan, 39, CorrectArctan> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(x) * fine_cos(fine(m)), fine_sin(fine(m))); }
};

}  // namespace fastmath
