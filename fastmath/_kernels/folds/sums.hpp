// Sums and means. Those of floats are the exact ones, rounded once. Integers wrap.
//
// A state is a pair of float64, and a bound on what the pair has lost. That is 0 unless the terms span more than
// about a hundred bits, so ties and sums that cancel are seldom unsure.
#pragma once
#include "digits.hpp"

namespace fastmath {

template <class T> struct WrappingSum {
  using Term = T;
  using Operand = T;
  using Result = T;
  using Run = PlainRun<WrappingSum>;
  struct State { Lanes<T> total; };

  static KERNEL State start() { return {0}; }
  static KERNEL void add(State& state, Lanes<T> x) { state.total = state.total + x; }
  static KERNEL void merge(State& state, State other) { add(state, other.total); }
  static KERNEL Lanes<T> finish(State state, const FoldOptions&, Notes<Lanes<T>>&) { return state.total; }
};

template <class T, bool SkipsNan> struct Total {
  using Term = T;
  using Operand = f64;
  using Result = T;
  using Loops = Total;
  static constexpr int side_by_side = is_same<T, f32> ? 4 : 2;

  struct State : Counted<SkipsNan> {
    F64 hi, lo, bound;
    U64 top;
  };

  static KERNEL F64 counted(Counted<SkipsNan>& state, F64 x) {
    if constexpr (!SkipsNan) return x;
    else return state.count = select(x == x, state.count + 1, state.count), select(x == x, x, 0);
  }

  // float32 is added in float64, and float64 with what rounding lost kept beside it. Whether that was exact follows
  // from the least magnitude, of whose last digit every term is a multiple, and from the sum of the magnitudes.
  struct Run : Counted<SkipsNan> {
    F64 hi, lo, mass;
    U64 bottom;

    KERNEL void start(F64 first) {
      if constexpr (SkipsNan) this->count = 0;
      hi = counted(*this, first), lo = 0, mass = abs(hi), bottom = bits(mass) - 1;
    }

    KERNEL void add(F64 term) {
      const F64 x = counted(*this, term);
      if constexpr (is_same<T, f32>) {
        hi = hi + x;
      } else {
        const Pair<f64> sum = shared_exact_sum(hi, x);
        hi = sum.hi, lo = lo + sum.lo;
      }
      mass = mass + abs(x);
      bottom = roughly_less(bottom, bits(abs(x)) - 1);  // a zero becomes the greatest
    }

    // No partial sum was above `scale`. A lane may hold four runs of float32.
    KERNEL Mask<f64> is_exact(F64 scale) const {
      const F64 least = from_bits(bottom & Format<f64>::infinity);
      return scale < min(least * (is_same<T, f32> ? 0x1p30 : 0x1p46), F64(0x1p1000));
    }

    // Terms of nearly one sign cannot cancel, so a bound is good enough for them.
    KERNEL bool finish_within(State& found, F64 scale, Rigour rigour) const {
      // Field by field, or GCC may clear the whole with a string instruction.
      if constexpr (SkipsNan) found.count = this->count;
      found.hi = hi, found.lo = lo, found.bound = 0, found.top = 0;
      const auto is_bounded = !is_exact(scale);
      if (!any(is_bounded)) return true;
      found.bound = select(is_bounded, mul_add(scale, is_same<T, f32> ? 0x1p-46 : 0x1p-93, 0x1p-1000), 0);
      found.top = bits(mass);
      const auto is_in_range = scale < 0x1p1000;
      if (rigour == Rigour::lax) {
        // An overflow must not pass for an infinite term.
        if constexpr (is_same<T, f64>) found.hi = select(is_in_range, hi, not_a_number<f64>());
        return true;
      }
      const auto is_close = (abs(hi) > 0.99 * mass) & is_in_range;
      return !any((rigour == Rigour::strict ? is_bounded : is_bounded & !is_close) & !is_nan(mass));
    }

    KERNEL bool finish(State& found, int, Rigour rigour) const { return finish_within(found, mass, rigour); }
  };

  // Sums of a few float32 mostly are, and then need no pair to be rounded.
  static KERNEL bool is_one_float64(const State& state) {
    return is_same<T, f32> && !any((bits(abs(state.lo)) | bits(state.bound)) != 0);
  }

  static KERNEL State start() {
    if constexpr (SkipsNan) return {{0}, -0.0, 0, 0, 0};
    else return {{}, -0.0, 0, 0, 0};
  }

  static KERNEL void add(State& state, F64 term) {
    const F64 x = counted(state, term);
    add_to_pair(state, x), state.top = roughly_greater(state.top, bits(abs(x)));
  }

  template <class Load> static KERNEL void retry(State& found, int count, Load load) {
    State state = start();
    for (int i = 0; i < count; i++) add(state, load(i));
    found = state;
  }

  static KERNEL void add_to_pair(State& state, F64 x) {
    const Pair<f64> high = shared_exact_sum(state.hi, x);
    state.hi = high.hi, add_to_low(state, high.lo);
  }

  static KERNEL void add_to_low(State& state, F64 x) {
    const Pair<f64> low = shared_exact_sum(state.lo, x);
    state.lo = low.hi, state.bound = state.bound + abs(low.lo);
  }

  static KERNEL void merge(State& state, State other) {
    if constexpr (SkipsNan) state.count = state.count + other.count;
    state.bound = state.bound + other.bound, state.top = roughly_greater(state.top, other.top);
    add_to_pair(state, other.hi), add_to_low(state, other.lo);
  }

  // An infinite `hi` is right if a term was infinite. A NaN comes from inf - inf, or from overflow in float64.
  static KERNEL F64 with_specials(const State& state, F64 y, Notes<F64>& notes) {
    if (!any(notes.unsure)) return y;
    const auto is_infinity = has_nonfinite(state.top) & is_infinite(state.hi);
    if constexpr (is_same<T, f32>) notes.is_invalid = is_nan(state.hi) & !has_nan(state.top);
    const auto is_no_number = has_nan(state.top) | notes.is_invalid;
    notes.unsure = notes.unsure & !(is_infinity | is_no_number);
    return select(is_no_number, not_a_number<f64>(), select(is_infinity, state.hi, y));
  }

  template <bool Divides> struct ExactTotal {
    static constexpr bool skips_nan = SkipsNan, divides = Divides;
    using Sums = Digits<lowest_digit<T>, highest_digit<T>>;
    struct State {
      Sums sum;
      Census census;
    };

    static KERNEL void carry(State& state) { state.sum.carry(); }
    static KERNEL void add(State& state, T x) { add_wide(state, widened(x)); }

    static KERNEL void add_wide(State& state, f64 x) {
      if (state.census.template count<SkipsNan>(x)) state.sum.add(Unpacked(x));
    }

    static OUT_OF_LINE T finish(State& state, const FoldOptions& options, int& errors) {
      if constexpr (!Divides) add_wide(state, options.initial);
      const Census& census = state.census;
      if (!census.terms) return errors |= had_too_few, one_nan<T>();
      const f64 special = census.template special_sum<SkipsNan>(errors);
      if (special != special) return one_nan<T>();
      if (special != 0) return bit_cast<T>(Format<T>::infinity | (special < 0 ? Format<T>::sign : 0));
      const bool is_negative = state.sum.make_magnitude();
      const f64 size = rounded_leading<T>(state.sum.leading(Divides ? census.terms : 1), options.to_odd);
      const bool is_negative_zero = !Divides && census.has_only_negative_zeros();
      return stored<T>(is_negative || is_negative_zero ? -size : size, errors);
    }
  };
};

// `initial` is not NaN. It is -0 where the sum of negative zeros is to be one.
template <class T, bool SkipsNan> struct FloatSum : Total<T, SkipsNan> {
  using Base = Total<T, SkipsNan>;
  using Exact = typename Base::template ExactTotal<false>;

  static KERNEL F64 finish(typename Base::State state, const FoldOptions& options, Notes<F64>& notes) {
    if (options.initial != 0) Base::add(state, options.initial);
    if (Base::is_one_float64(state) && !options.to_odd) {
      notes.unsure = !(abs(state.hi) <= f64(Format<T>::largest));
      return Base::with_specials(state, options.initial == 0 ? state.hi + options.initial : state.hi, notes);
    }
    const Pair<f64> sum = shared_exact_sum(state.hi, state.lo);
    F64 y = rounded_within<T>(sum, state.bound + state.bound, state.bound != 0, options.to_odd, notes.unsure);
    if (keeps_negative_zero(options)) y = select(state.hi == y, state.hi, y);
    return Base::with_specials(state, y, notes);
  }
};

template <class T, bool SkipsNan> struct FloatMean : Total<T, SkipsNan> {
  using Base = Total<T, SkipsNan>;
  using Exact = typename Base::template ExactTotal<true>;

  static KERNEL F64 finish(typename Base::State state, const FoldOptions& options, Notes<F64>& notes) {
    F64 count = f64(options.term_count);
    if constexpr (SkipsNan) notes.too_few = state.count == 0, count = max(state.count, F64(1));
    const auto or_specials = [&](F64 y) {
      return select(notes.too_few, not_a_number<f64>(), Base::with_specials(state, y, notes));
    };
    if (Base::is_one_float64(state)) {
      // Only the remainder's sign matters.
      const F64 sum = state.hi + 0, quotient = sum / count;
      const Pair<f64> mean = {quotient, mul_add(-quotient, count, sum)};
      return or_specials(rounded_within<T>(mean, 0, count == 0, options.to_odd, notes.unsure));
    }
    const Pair<f64> sum = shared_exact_sum(state.hi, state.lo);
    const F64 first = sum.hi / count;
    const Pair<f64> left = shared_exact_sum(mul_add(-first, count, sum.hi), sum.lo);
    const F64 second = left.hi / count;
    const auto inexact = (state.bound != 0) | (left.lo != 0) | (mul_add(second, count, -left.hi) != 0);
    F64 error = mul_add(abs(second), 0x1p-51, 0x1p-1000);
    if (any(state.bound != 0)) error = error + (state.bound + state.bound) / count;
    const F64 y = rounded_within<T>(ordered_sum(first, second), error, inexact, options.to_odd, notes.unsure);
    notes.unsure = notes.unsure | ((abs(sum.hi) < 0x1p-800) & (sum.hi != 0));  // the remainders may have underflowed
    return or_specials(y);
  }
};

template <class T> struct Sum : Either<is_float<T>, FloatSum<T, false>, WrappingSum<T>> {};
template <class T> struct Nansum : FloatSum<T, true> {};
template <class T> struct Mean : FloatMean<T, false> {};
template <class T> struct Nanmean : FloatMean<T, true> {};

}  // namespace fastmath
