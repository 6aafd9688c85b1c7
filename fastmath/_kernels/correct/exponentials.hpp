// The exponentials and the hyperbolic functions, correctly rounded.
#pragma once
#include "../exp/cosh.hpp"
#include "../exp/exp2.hpp"
#include "../exp/sinh.hpp"
#include "../exp/tanh.hpp"
#include "../short/exponentials.hpp"
#include "correct.hpp"
#include "series.hpp"

namespace fastmath {

KERNEL Fine fine_ln2() { return {ln2<f64>, ln2_rest<f64>}; }

// exp(x) - less. With x = k log(2) + r, the series of sinh(r) and of cosh(r) - 1 keep their digits for a small r.
inline OUT_OF_LINE Fine fine_exp(Fine x, F64 less = 0) {
  const auto power = PowerOfTwo<f64>::nearest(x.hi, log2e_hi<f64>);
  const Fine r = tidied(x - fine(power.k) * fine_ln2()), half = r.scaled(0.5);
  const Fine sinh_of_half = series(half, half * half, 4, 2, 12);
  const Fine excess = series(r, r * r, 4, 2, 12) + (sinh_of_half * sinh_of_half).scaled(2);
  return tidied(excess.scaled(power.value()) + Fine::of(exact_sum(power.value(), -less)));
}

KERNEL Fine fine_sinh(F64 x) { return (fine_exp(fine(x), 1) - fine_exp(fine(-x), 1)).scaled(0.5); }
KERNEL Fine fine_cosh(F64 x) { return (fine_exp(fine(x)) + fine_exp(fine(-x))).scaled(0.5); }

struct CorrectExp : Correct<Exp, ShortExp, 37, CorrectExp> {
  static KERNEL F64 excess(F64 x, F64 m) { return fine_exp(fine(x), m).hi; }
};

// 2^-150 is itself a midpoint.
struct CorrectExp2 : Correct<Exp2, ShortExp2, 37, CorrectExp2> {
  static KERNEL F64 excess(F64 x, F64 m) { return fine_exp(fine(x) * fine_ln2(), m).hi; }
};

struct CorrectExpm1 : Correct<Expm1, ShortExpm1, 37, CorrectExpm1> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_exp(fine(x), 1), fine(m)); }
};

struct CorrectSinh : Correct<Sinh, ShortSinh, 37, CorrectSinh> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_sinh(x), fine(m)); }
};

struct CorrectCosh : Correct<Cosh, ShortCosh, 37, CorrectCosh> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_cosh(x), fine(m)); }
};

struct CorrectTanh : Correct<Tanh, ShortTanh, 37, CorrectTanh> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine_sinh(x), fine(m) * fine_cosh(x)); }
};

struct CorrectSigmoid : Correct<Sigmoid, ShortSigmoid, 37, CorrectSigmoid> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(1), fine(m) * fine_exp(fine(-x), -1)); }
};

}  // namespace fastmath
