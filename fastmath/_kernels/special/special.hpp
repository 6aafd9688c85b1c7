// The kernel of a special function, given a formula on float64 lanes. As in SciPy, none reports an error.
//
//   Formula<T>::is_rare(x...)   of lanes of T
//   Formula<T>::usual(x...)     right for a result of type T, in the other lanes
//   Formula<f64>::rare(x...)    right in the lanes that are rare in float64
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T, template <class> class Formula, class... Arguments> struct Special {
  // More vectors at once would not fit the registers.
  static constexpr int unroll = 2;

  static KERNEL Attempt<T> apply(Arguments... x) {
    if constexpr (is_same<T, f32>) return {in_float64(Usual(), x...), Formula<T>::is_rare(x...)};
    else return {Formula<T>::usual(x...), Formula<T>::is_rare(x...)};
  }

  static KERNEL Lanes<T> cold(Arguments... x, Errors<T>&) {
    if constexpr (is_same<T, f32>) return in_float64(Anywhere(), x...);
    else return rare(x...);
  }

 private:
  template <class> using Wide = F64;

  static OUT_OF_LINE F64 rare(Wide<Arguments>... x) { return Formula<f64>::rare(x...); }

  struct Usual {
    KERNEL F64 operator()(Wide<Arguments>... x) const { return Formula<T>::usual(x...); }
  };

  struct Anywhere {
    OUT_OF_LINE F64 operator()(Wide<Arguments>... x) const {
      return evaluate<Special<f64, Formula, Wide<Arguments>...>>(x...);
    }
  };
};

template <class T, template <class> class Formula> using SpecialOfOne = Special<T, Formula, Lanes<T>>;
template <class T, template <class> class Formula> using SpecialOfTwo = Special<T, Formula, Lanes<T>, Lanes<T>>;

// Another kernel, without its errors.
template <class T, class Kernel> struct Quiet {
  static KERNEL Attempt<T> apply(Lanes<T> x) { return Kernel::apply(x); }

  static KERNEL Lanes<T> cold(Lanes<T> x, Errors<T>& errors) {
    Errors<T> ignored = errors;
    return Kernel::cold(x, ignored);
  }
};

}  // namespace fastmath
