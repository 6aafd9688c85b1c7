// Variances, standard deviations and the Euclidean norm, in one pass.
//
// A state sums the terms' distances from one of them, its centre, and the squares of those. It works in twice the
// terms' precision, and bounds its error. The result is the exact one made a hundredth of an ULP larger, and then
// rounded. Without that it would often be a tie, which no bound can settle: the deviation of two terms is half their
// difference.
//
// float64 terms whose squares could underflow or overflow are first scaled by a power of two, which follows from the
// greatest of them.
#pragma once
#include "digits.hpp"

namespace fastmath {

// Twice the precision of float32 is an F64, and that of float64 a Pair. The rest is written once for both.
KERNEL F64 high_part(F64 x) { return x; }
KERNEL F64 high_part(Pair<f64> x) { return x.hi; }
KERNEL Pair<f64> as_pair(F64 x) { return {x, 0}; }
KERNEL Pair<f64> as_pair(Pair<f64> x) { return x; }
KERNEL F64 root(F64 x) { return sqrt(x); }
KERNEL Pair<f64> operator-(Pair<f64> x) { return {-x.hi, -x.lo}; }

KERNEL Pair<f64> operator+(Pair<f64> a, Pair<f64> b) {
  const Pair<f64> sum = shared_exact_sum(a.hi, b.hi);
  return shared_exact_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

KERNEL Pair<f64> operator*(Pair<f64> a, F64 b) {
  const Pair<f64> product = exact_product(a.hi, b);
  return {product.hi, mul_add(a.lo, b, product.lo)};
}

KERNEL Pair<f64> operator*(Pair<f64> a, Pair<f64> b) {
  const Pair<f64> product = a * b.hi;
  return {product.hi, mul_add(a.hi, b.lo, product.lo)};
}

KERNEL F64 over(F64 a, F64, F64 inverse) { return a * inverse; }
KERNEL Pair<f64> over(Pair<f64> a, F64 b, F64 inverse) {
  const F64 first = a.hi * inverse;
  return {first, (mul_add(-first, b, a.hi) + a.lo) * inverse};
}

KERNEL Pair<f64> root(Pair<f64> x) {
  const F64 first = sqrt(x.hi);
  return {first, (mul_add(-first, first, x.hi) + x.lo) / (first + first + 0x1p-1000)};
}

template <class T, bool SkipsNan> struct Moments {
  using Term = T;
  using Operand = f64;
  using Result = T;
  using Loops = Moments;
  using Wide = Either<is_same<T, f32>, F64, Pair<f64>>;
  static constexpr int side_by_side = is_same<T, f32> ? 4 : 1;
  // The errors of a whole run and of a few operations, relative to the magnitudes in them.
  static constexpr f64 of_a_run = is_same<T, f32> ? 0x1p-45 : 0x1p-91, of_a_step = is_same<T, f32> ? 0x1p-50 : 0x1p-100;

  // The sum of the squared distances from any z, as found from these, is within bound + weight (z - centre)^2.
  struct State {
    F64 count, centre;
    Wide distances, squares;
    F64 bound, weight;
    U64 top;
  };

  static KERNEL Wide difference(F64 a, F64 b) {
    if constexpr (is_same<T, f32>) return a - b;
    else return shared_exact_sum(a, -b);
  }

  static KERNEL Mask<f64> is_tiny(U64 top) { return signed_bits(top) < signed_bits(F64(0x1p-300)); }
  static KERNEL Mask<f64> is_huge(U64 top) { return signed_bits(top) >= signed_bits(F64(0x1p400)); }
  static KERNEL Mask<f64> is_scaled(U64 top) { return (is_tiny(top) & (top != 0)) | is_huge(top); }
  static KERNEL F64 scale_of(U64 top) { return select(is_tiny(top), 0x1p700, select(is_huge(top), 0x1p-700, F64(1))); }
  static KERNEL F64 inverse_scale_of(U64 top) { return from_bits(bits(F64(0x1p1023)) - bits(scale_of(top))); }

  struct Run : Counted<SkipsNan> {
    F64 centre;
    Wide distances, squares;
    U64 top;

    KERNEL void start(F64 first) {
      centre = first, distances = squares = Moments::start().squares;
      if constexpr (SkipsNan) this->count = select(first == first, F64(1), 0);
      if constexpr (SkipsNan) centre = select(first == first, first, 0);
      top = bits(abs(centre));
    }

    KERNEL void add(F64 x) {
      if constexpr (SkipsNan) {
        const auto is_number = x == x;
        centre = select(is_number & (this->count == 0), x, centre);
        this->count = select(is_number, this->count + 1, this->count), x = select(is_number, x, centre);
      }
      top = roughly_greater(top, bits(abs(x)));
      const Wide d = difference(x, centre);
      if constexpr (is_same<T, f32>) {
        distances = distances + d, squares = mul_add(d, d, squares);
      } else {
        const Pair<f64> square = exact_product(d.hi, d.hi);
        const Pair<f64> first = shared_exact_sum(distances.hi, d.hi), second = exact_sum(squares.hi, square.hi);
        distances = {first.hi, distances.lo + (first.lo + d.lo)};
        squares = {second.hi, squares.lo + mul_add(d.hi + d.hi, d.lo, second.lo + square.lo)};
      }
    }

    KERNEL auto finish(State& found, int length, Rigour) const {
      F64 count = f64(length);
      if constexpr (SkipsNan) count = this->count;
      found = {count, centre, distances, squares, high_part(squares) * of_a_run, count * of_a_run, top};
      if constexpr (is_same<T, f64>) found.distances = shared_exact_sum(distances.hi, distances.lo);
      if constexpr (is_same<T, f64>) return !any(is_scaled(top));
    }
  };

  template <class Load> static KERNEL void retry(State& found, int count, Load load) {
    const U64 top = found.top;
    if (!any(is_scaled(top) & !has_nan(top))) return;
    const F64 scale = scale_of(top);
    Run run;
    run.start(load(0) * scale);
    for (int i = 1; i < count; i++) run.add(load(i) * scale);
    run.finish(found, count, Rigour::usual);
    found.top = select(has_nan(run.top), run.top, top);  // a signalling NaN may have passed for an infinity
  }

  // To the scale of a greater `top`. What underflows is far below the error that the greater terms bring.
  static KERNEL void rescale(State& state, U64 top) {
    const F64 by = scale_of(top) * inverse_scale_of(state.top);
    state.centre = state.centre * by, state.distances = state.distances * by;
    state.squares = state.squares * by * by, state.bound = state.bound * by * by;
  }

  static KERNEL State start() {
    if constexpr (is_same<T, f32>) return {0, 0, 0, 0, 0, 0, 0};
    else return {0, 0, {0, 0}, {0, 0}, 0, 0, 0};
  }

  static KERNEL State moved(State state, F64 centre) {
    const Wide by = difference(select(state.count == 0, centre, state.centre), centre);
    const Wide distances = state.distances + by * state.count;
    state.weight = mul_add(state.count, of_a_step, state.weight + state.weight);
    const F64 bound = mul_add(high_part(state.squares), of_a_step, state.bound);
    state.bound = mul_add(state.weight + state.count * of_a_step, high_part(by) * high_part(by), bound);
    state.squares = state.squares + by * (state.distances + distances), state.distances = distances;
    return state.centre = centre, state;
  }

  static KERNEL void merge(State& state, State other) {
    const U64 top = roughly_greater(state.top, other.top);
    if constexpr (is_same<T, f64>) {
      if (any(is_scaled(state.top) | is_scaled(other.top))) rescale(state, top), rescale(other, top);
    }
    state.centre = select(state.count == 0, other.centre, state.centre);
    other = moved(other, state.centre);
    state.count = state.count + other.count, state.top = top;
    state.distances = state.distances + other.distances, state.squares = state.squares + other.squares;
    state.bound = mul_add(high_part(state.squares), of_a_step / 2, state.bound + other.bound);
    state.weight = mul_add(state.count, of_a_step / 2, state.weight + other.weight);
  }
};

enum class Measure { variance, deviation, norm };

template <class T, bool SkipsNan, Measure Which> struct Spread : Moments<T, SkipsNan> {
  using Base = Moments<T, SkipsNan>;
  using typename Base::Wide;

  // Of squares that are off by `error`, which becomes the result's.
  static KERNEL Pair<f64> measured(Wide squares, F64 freedom, F64& error) {
    if constexpr (Which != Measure::norm) {
      const F64 inverse = 1 / freedom;
      squares = over(squares, freedom, inverse), error = error * inverse;
    }
    if constexpr (Which != Measure::variance) squares = root(squares), error = error / (high_part(squares) + 0x1p-1000);
    const Pair<f64> y = as_pair(squares);
    return ordered_sum(y.hi, mul_add(y.hi, is_same<T, f32> ? 0x1.3c6ef372p-31 : 0x1.3c6ef372p-60, y.lo));
  }

  // What the terms were, beside their digits.
  struct Findings { Mask<f64> has_nan, has_infinity, has_no_freedom, has_spread; };

  static KERNEL bool is_about_zero(const FoldOptions& options) { return Which == Measure::norm || options.about_zero; }

  static KERNEL F64 with_specials(F64 y, Findings terms, const FoldOptions& options, Notes<F64>& notes) {
    const auto is_nan = SkipsNan ? terms.has_no_freedom : terms.has_nan, is_infinite = terms.has_infinity & !is_nan;
    const auto is_divided = terms.has_no_freedom & !(is_nan | is_infinite);
    const auto is_special = is_nan | is_infinite | is_divided;
    notes.too_few = terms.has_no_freedom, notes.divided_by_zero = is_divided & terms.has_spread;
    notes.is_invalid = is_divided & !terms.has_spread;
    if (!is_about_zero(options)) notes.is_invalid = notes.is_invalid | is_infinite;
    notes.unsure = notes.unsure & !is_special, notes.overflowed = overflows<T>(y) & !(is_special | notes.unsure);
    return select(is_nan | notes.is_invalid, not_a_number<f64>(), select(is_special, infinity<f64>(), y));
  }

  static KERNEL F64 finish(typename Base::State state, const FoldOptions& options, Notes<F64>& notes) {
    F64 error;
    if (is_about_zero(options)) {
      state = Base::moved(state, 0);
      error = mul_add(high_part(state.squares), Base::of_a_run, state.bound + state.bound);
    } else {
      const F64 count = max(state.count, F64(1));
      const Wide mean = over(state.distances, count, 1 / count);
      error = mul_add(state.weight, high_part(mean) * high_part(mean), state.bound);
      error = mul_add(high_part(state.squares), 4 * Base::of_a_step, error + error);
      state.squares = state.squares + -(state.distances * mean);
    }
    const F64 freedom = state.count - options.ddof;
    const auto inexact = error != 0, has_no_freedom = (freedom <= 0) | (state.count == 0);
    const Pair<f64> spread = measured(state.squares, freedom, error);
    F64 y = rounded_within<T, false>(spread, error + 0x1p-1000, inexact, options.to_odd, notes.unsure);
    const auto is_unusual = is_same<T, f32> ? !(y <= f64(Format<T>::largest)) : Base::is_scaled(state.top);
    if (!any(is_unusual | has_no_freedom | has_nonfinite(state.top))) return y;

    if constexpr (is_same<T, f64>) {
      const F64 inverse = Base::inverse_scale_of(state.top);
      y = Which == Measure::variance ? y * inverse * inverse : y * inverse;
    }
    // Only constant terms have no error.
    return with_specials(y, {has_nan(state.top), has_nonfinite(state.top), has_no_freedom, inexact}, options, notes);
  }

  struct Exact {
    static constexpr bool skips_nan = SkipsNan;
    using Sums = Digits<lowest_digit<T>, highest_digit<T>>;
    using Squares = Digits<2 * lowest_digit<T>, 2 * highest_digit<T>>;
    struct State {
      Sums sum;
      Squares squares;
      Census census;
    };

    static KERNEL void carry(State& state) { state.sum.carry(), state.squares.carry(); }

    static KERNEL void add(State& state, T term) {
      if (!state.census.template count<SkipsNan>(widened(term))) return;
      const Unpacked x(widened(term));
      const u64 high = x.whole >> 27, low = x.whole & 0x7ffffff;
      state.sum.add(x);
      state.squares.add(high * high, 2 * x.exponent + 54, false);
      state.squares.add(2 * high * low, 2 * x.exponent + 27, false);
      state.squares.add(low * low, 2 * x.exponent, false);
    }

    // Of the sum of the squared distances from the mean, which is (n sum(x^2) - sum(x)^2) / n.
    static KERNEL Leading about_the_mean(State& state) {
      const u64 count = state.census.terms;
      Squares& total = state.squares;
      state.sum.make_magnitude();
      const auto squares = total.in_use();
      // A product changes no word below its own, so the greatest goes first.
      for (int i = squares.end - 1; i >= squares.first; i--) {
        const u64 digit = total.of[i];
        total.of[i] = 0;
        total.add(digit * (count & Sums::digit_mask), Squares::lowest + 32 * i, false);
        total.add(digit * (count >> 32), Squares::lowest + 32 * (i + 1), false);
      }
      const auto sum = state.sum.in_use();
      for (int i = sum.first; i < sum.end; i++) {
        for (int j = sum.first; state.sum.of[i] && j < sum.end; j++) {
          const u64 product = u64(state.sum.of[i]) * state.sum.of[j];
          total.of[i + j] -= product & Sums::digit_mask, total.of[i + j + 1] -= product >> 32;
        }
      }
      return total.carry(), total.leading(count);
    }

    // `high`, `low` and `exponent` are the Leading of the squared distances.
    static KERNEL F64 result(U64 high, U64 low, I64 exponent, F64 count, Mask<f64> has_nan, Mask<f64> has_infinity,
                             const FoldOptions& options, Notes<F64>& notes) {
      const auto as_float = [](U64 x) {
        return to_float(signed_bits(x >> 32)) * 0x1p32 + to_float(signed_bits(x & Sums::digit_mask));
      };
      // An even power of two is set aside.
      const F64 unit = select((exponent & 1) != 0, 0x1p-51, F64(0x1p-52)), freedom = count - options.ddof;
      const F64 rest = as_float(high << 53 | low >> 11) * 0x1p-64;
      const Pair<f64> pair = ordered_sum(as_float(high >> 11) * unit, rest * unit);
      F64 error = 0;
      Pair<f64> spread;
      if constexpr (is_same<T, f32>) spread = measured(pair.hi, freedom, error);
      else spread = measured(pair, freedom, error);
      Mask<f64> none = {}, ignored;
      const F64 y = rounded_within<T>(spread, 0, none, options.to_odd, ignored);
      const Findings terms = {has_nan, has_infinity, (freedom <= 0) | (count == 0), high != 0};
      const I64 set_aside = Which == Measure::variance ? exponent & -2 : exponent >> 1;
      return with_specials(scaled(y, set_aside), terms, options, notes);
    }

    static OUT_OF_LINE T finish(State& state, const FoldOptions& options, int& errors) {
      const Census& census = state.census;
      const auto has = [](i64 count) { return I64(count) != 0; };
      state.squares.carry();
      const Leading squares = is_about_zero(options) ? state.squares.leading(1) : about_the_mean(state);
      Notes<F64> notes;
      const F64 y = result(squares.high, squares.low, squares.exponent, f64(census.terms), has(census.nans),
                           has(census.infinities[0] | census.infinities[1]), options, notes);
      errors |= notes.errors([](Mask<f64> lanes) { return any(lanes); });
      if constexpr (is_same<T, f32>) return narrowed(first_lane(y));
      else return first_lane(y);
    }
  };
};

template <class T> struct Var : Spread<T, false, Measure::variance> {};
template <class T> struct Std : Spread<T, false, Measure::deviation> {};
template <class T> struct Norm : Spread<T, false, Measure::norm> {};
template <class T> struct Nanvar : Spread<T, true, Measure::variance> {};
template <class T> struct Nanstd : Spread<T, true, Measure::deviation> {};

}  // namespace fastmath
