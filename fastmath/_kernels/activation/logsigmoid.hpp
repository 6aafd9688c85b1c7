// logsigmoid(x) = -(max(-x, 0) + log(1 + exp(-|x|))).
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
