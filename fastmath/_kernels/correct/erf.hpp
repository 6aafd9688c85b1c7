// The error function, correctly rounded.
#pragma once
#include "../erf/erf.hpp"
#include "coefficients.hpp"
#include "correct.hpp"
#include "series.hpp"

namespace fastmath {

// Sixteen polynomials, each about a multiple of 1/4. In the first that is 0, and so is the value. From 3.92 on the
// result rounds to 1, and the last polynomial reaches that far.
struct ShortErf {
  static KERNEL F64 of(F64 x) {
    const F64 a = min(F64(3.9375), abs(x)), shifted = min(F64(3.75), abs(x)) + quarters;
    return flip_sign(from<0>(bits(shifted), a - (shifted - quarters)), x);
  }

 private:
  // Adding this rounds to a multiple of 1/4.
  static constexpr f64 quarters = 0x1.8p50;

  template <int Row> static KERNEL F64 from(U64 piece, F64 t) {
    const Pair<f64> two = lookup_pair(short_erf_pieces[Row], piece);
    if constexpr (Row + 1 == sizeof short_erf_pieces / sizeof short_erf_pieces[0]) return mul_add(two.lo, t, two.hi);
    else return mul_add(from<Row + 1>(piece, t), t * t, mul_add(two.lo, t, two.hi));
  }
};

// At x = 4 the series loses 20 of its bits.
struct CorrectErf : Correct<Erf, ShortErf, 35, CorrectErf> {
  static KERNEL F64 excess(F64 x, F64 m) {
    const Fine integral = series(fine(x), Fine::product(x, -x), 0, 1, 90, true);
    return difference(integral * Fine{erf_factor_hi<f64>, erf_factor_lo<f64>}, fine(m));
  }
};

}  // namespace fastmath
