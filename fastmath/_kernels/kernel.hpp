// What a kernel is. It is a struct template over the element type, in one of three forms:
//
//   Lanes<T> apply(x...)       right for every lane, and reports no error (or returns a Mask<T>)
//   the same, : IeeeErrors     the hardware's exception flags are its errors
//   Attempt<T> apply(x...)     right except in the lanes that it marks rare; for those,
//   Lanes<T> cold(x..., errors)  gives the value and reports the errors
//
// Several results are one Results, whose first is a T. An operand whose lanes are wider or narrower than its elements
// in memory is a Resized.
//
// A kernel of two inputs may also have a quicker way for a second input that is one value throughout:
//
//   template <class Run> static bool for_uniform(T y, Run run)
//
// It returns false, or `run(Other(), constants...)` to have Other::apply(x, constants...) computed in its place.
// That must give the same bits and errors. Only CPUs use it.
//
// So that a CPU's divider and multipliers work side by side, a kernel may give `undivided(x...)`, with the bits and
// errors of `apply`. It then takes `undivided_share` of every four vectors. A long kernel may set `unroll`, to have
// fewer than four worked on at once.
//
// The siblings of a kernel are in short/, for the halves, and in correct/, for correctly rounded float32.
#pragma once
#include "floats.hpp"

namespace fastmath {

// AVX2 has 16 vector registers, where AVX-512 and NEON have 32.
#if defined(FASTMATH_ISA_AVX2)
constexpr bool has_few_registers = true;
#else
constexpr bool has_few_registers = false;
#endif

// The positions of NumPy's floating-point error bits.
enum Error { divide_by_zero, overflow, underflow, invalid };

struct IeeeErrors {};
struct NoErrors {};
template <class T> using IeeeErrorsOf = Either<is_float<T>, IeeeErrors, NoErrors>;

template <class First, class... Rest> struct Results {
  First first;
  Results<Rest...> rest;
};
template <class Last> struct Results<Last> { Last first; };

template <int Position, class Value> KERNEL Value result_at(Value only) { return only; }
template <int Position, class... Values> KERNEL auto result_at(Results<Values...> results) {
  if constexpr (Position == 0) return results.first;
  else return result_at<Position - 1>(results.rest);
}

template <int Size, class... Values>
KERNEL Results<Values...> select(LaneMask<Size> mask, Results<Values...> a, Results<Values...> b) {
  if constexpr (sizeof...(Values) == 1) return {select(mask, a.first, b.first)};
  else return {select(mask, a.first, b.first), select(mask, a.rest, b.rest)};
}

// Integers of the type Element, in lanes as wide as T. They must fit the narrower of the two.
template <class Element, class T> struct Resized {
  Lanes<Signed<T>> lanes;

  friend KERNEL Resized select(Mask<T> mask, Resized a, Resized b) { return {select(mask, a.lanes, b.lanes)}; }
};

template <class T, class Value = Lanes<T>> struct Attempt {
  using Element = T;
  Value value;
  Mask<T> rare;
};

template <class Result> constexpr bool is_attempt = false;
template <class T, class Value> constexpr bool is_attempt<Attempt<T, Value>> = true;

// Collects a cold path's errors. Lanes that are not rare are ignored, so it may compute anything there.
template <class T> struct Errors {
  Mask<T> rare = {}, lanes_with[4] = {};

  KERNEL void raise(Error error, Mask<T> lanes) { lanes_with[error] = lanes_with[error] | (lanes & rare); }

  KERNEL int bits() const {
    return any(lanes_with[0]) | any(lanes_with[1]) << 1 | any(lanes_with[2]) << 2 | any(lanes_with[3]) << 3;
  }
};

// The attempt's value, with the rare lanes from the kernel's cold path.
template <class Kernel, class T, class Value, class... Arguments>
KERNEL Value complete(Attempt<T, Value> attempt, Errors<T>& errors, Arguments... x) {
  if (!any(attempt.rare)) return attempt.value;
  errors.rare = attempt.rare;
  return select(attempt.rare, Kernel::cold(x..., errors), attempt.value);
}

// The kernel's result for every lane, without its errors.
template <class Kernel, class... Arguments> KERNEL auto evaluate(Arguments... x) {
  auto result = Kernel::apply(x...);
  if constexpr (is_attempt<decltype(result)>) {
    Errors<typename decltype(result)::Element> ignored;
    return complete<Kernel>(result, ignored, x...);
  } else {
    return result;
  }
}

}  // namespace fastmath
