// The logarithms and the inverse hyperbolic functions, correctly rounded. Each rises, so f(x) - m has the sign of x
// less the inverse function at m.
#pragma once
#include "../inverse_hyperbolic/arccosh.hpp"
#include "../inverse_hyperbolic/arcsinh.hpp"
#include "../inverse_hyperbolic/arctanh.hpp"
#include "../log/log10.hpp"
#include "../log/log1p.hpp"
#include "../log/log2.hpp"
#include "../short/logarithms.hpp"
#include "coefficients.hpp"
#include "exponentials.hpp"

namespace fastmath {

struct CorrectLog : Correct<Log, ShortLog, 37, CorrectLog> {
  static KERNEL F64 excess(F64 x, F64 m) { return -fine_exp(fine(m), x).hi; }
};

struct CorrectLog2 : Correct<Log2, ShortLog2, 37, CorrectLog2> {
  static KERNEL F64 excess(F64 x, F64 m) { return -fine_exp(fine(m) * fine_ln2(), x).hi; }
};

struct CorrectLog10 : Correct<Log10, ShortLog10, 37, CorrectLog10> {
  static KERNEL F64 excess(F64 x, F64 m) { return -fine_exp(fine(m) * Fine{ln10_hi<f64>, ln10_lo<f64>}, x).hi; }
};

struct CorrectLog1p : Correct<Log1p, ShortLog1p, 41, CorrectLog1p> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(x), fine_exp(fine(m), 1)); }
};

struct CorrectArcsinh : Correct<Arcsinh, ShortArcsinh, 37, CorrectArcsinh> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(x), fine_sinh(m)); }
};

struct CorrectArccosh : Correct<Arccosh, ShortArccosh, 37, CorrectArccosh> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(x), fine_cosh(m)); }
};

struct CorrectArctanh : Correct<Arctanh, ShortArctanh, 41, CorrectArctanh> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(x) * fine_cosh(m), fine_sinh(m)); }
};

}  // namespace fastmath
