// The logistic function and its inverse, logit(p) = log(u) with u = p / (1 - p).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   logit float32: 0.897 at 0x1.a80cdap-2
//   logit float64: 0.759 at 0x1.8bc78ff3e24cbp-2
//   expit float32: 0.902 at -0x1.763ceep+2
//   expit float64: 0.831 at -0x1.6266a41cca609p+9
//   log_expit float32: 0.858 at 0x1.5ec8f6p+6
//   log_expit float64: 0.816 at 0x1.626a2ac349aacp+9
#pragma once
#include "../activation/logsigmoid.hpp"
#include "../activation/sigmoid.hpp"
#include "../inverse_hyperbolic/corrected_log.hpp"
#include "special.hpp"

namespace fastmath {

template <class T> struct Logit {
  using V = Lanes<T>;

  // Below this the residual could underflow, and 1 - p does not count.
  static constexpr T tiny = by_precision<T>(0x1p-60f, 0x1p-300);

  static KERNEL Attempt<T> apply(V p) {
    const Pair<T> rest = ordered_sum(V(1), -p);
    const V u = is_same<T, f64> ? moderate_quotient(p, rest.hi) : p / rest.hi;
    const V residual = mul_add(-u, rest.lo, mul_add(-u, rest.hi, p));
    return {corrected_log(log_reduce(u), residual / p), is_central(p) | !((p > tiny) & (p < 1))};
  }

  // Beside 1/2 it is 2 atanh(2p - 1), whose first term is enough.
  static KERNEL V cold(V p, Errors<T>&) {
    const V above = select(p == 1, infinity<T>(), not_a_number<T>());
    return select(is_central(p), mul_add(p, 4, -2), select(p >= 1, above, evaluate<Log<T>>(p)));
  }

 private:
  static KERNEL Mask<T> is_central(V p) { return abs(p - T(0.5)) < inverse_hyperbolic_tiny<T>; }
};

template <class T> struct Expit : Quiet<T, Sigmoid<T>> {};
template <class T> struct LogExpit : Quiet<T, Logsigmoid<T>> {};

}  // namespace fastmath
