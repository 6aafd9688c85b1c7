// What a kernel is. It is a struct template over the element type, in one of three forms:
//
//   Lanes<T> apply(x...)       right for every lane, and reports no error (or returns a Mask<T>)
//   the same, : IeeeErrors     the hardware's exception flags are its errors
//   Attempt<T> apply(x...)     right except in the lanes that it marks rare; for those,
//   Lanes<T> cold(x..., errors)  gives the value and reports the errors
#pragma once
#include "floats.hpp"

namespace fastmath {

// NumPy's floating-point error bits.
enum Error { divide_by_zero = 1, overflow = 2, underflow = 4, invalid = 8 };

struct IeeeErrors {};

template <class T> struct Attempt {
  Lanes<T> value;
  Mask<T> rare;
};

template <class Result> constexpr bool is_attempt = false;
template <class T> constexpr bool is_attempt<Attempt<T>> = true;

// Collects a cold path's errors. Lanes that are not rare are ignored, so it may compute anything there.
template <class T> struct Errors {
  Mask<T> rare;
  int raised;

  KERNEL void raise(Error error, Mask<T> lanes) { raised |= any(lanes & rare) ? error : 0; }
};

// The attempt's value, with the rare lanes from the kernel's cold path.
template <class Kernel, class T, class... Arguments>
KERNEL Lanes<T> complete(Attempt<T> attempt, int& raised, Arguments... x) {
  if (!any(attempt.rare)) return attempt.value;
  Errors<T> errors = {attempt.rare, 0};
  const Lanes<T> cold = Kernel::cold(x..., errors);
  raised |= errors.raised;
  return select(attempt.rare, cold, attempt.value);
}

// The kernel's result for every lane.
template <class Kernel, class... Arguments> KERNEL auto evaluate(int& raised, Arguments... x) {
  auto result = Kernel::apply(x...);
  if constexpr (is_attempt<decltype(result)>) return complete<Kernel>(result, raised, x...);
  else return result;
}

}  // namespace fastmath
