// logsigmoid(x) = -(max(-x, 0) + log(1 + exp(-|x|))).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   logsigmoid float32: 0.858 at 0x1.5ec8f6p+6
//   logsigmoid float64: 0.845 at 0x1.6266865240626p+9
#pragma once
#include "../exp/exp.hpp"
#include "../exp/log1p_exp.hpp"

namespace fastmath {

template <class T> struct Logsigmoid {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    return {-add_pair(max(-x, V(0)), log1p_exp(ExpReduced<T>::of_minus(abs(x)))), magnitude_above(x, -exp_lowest<T>)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) { return select(x > 0, -Exp<T>::cold(-max(x, V(0)), errors), x); }
};

}  // namespace fastmath
