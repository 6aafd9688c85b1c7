// The state of a fold's `Exact` in each lane of a vector.
#pragma once
#include "lane_spreads.hpp"
#include "levels.hpp"
#include "states.hpp"

namespace fastmath {

template <class Kind, class = void> constexpr bool is_sum = false;
template <class Kind> constexpr bool is_sum<Kind, decltype(void(Kind::Exact::divides))> = true;

template <class Exact, class = void> constexpr bool has_squares = false;
template <class Exact> constexpr bool has_squares<Exact, std::void_t<typename Exact::Squares>> = true;

// A Census in each lane. It tells only whether there were infinities, and whether every term was -0.
struct LaneCensus {
  F64 count = 0, nans = 0;
  Mask<f64> infinities[2] = {}, has_others = {};
};

// It has room for `longest_whole_row` terms and one more. Folds that differ only in `finish` share it.
template <class T, bool SkipsNan, bool HasSquares> class ExactLanes {
  using Sums = Digits<lowest_digit<T>, highest_digit<T>>;
  using Squares = Digits<2 * lowest_digit<T>, 2 * highest_digit<T>>;
  using Count = std::ptrdiff_t;
  struct Shape { using Term = T; using Operand = f64; using State = F64; };
  using L = FoldLanes<Shape>;
  struct Nothing {};
  static constexpr bool has_levels = is_same<T, f32> && !HasSquares;

  Either<has_levels, Levels<1>, LaneDigits<Sums>> sum_;
  Either<HasSquares, LaneDigits<Squares>, Nothing> squares_;
  LaneCensus census_;
  bool surveys_first_ = false;  // since every lane was special the last time

  template <class Term> KERNEL void add_squares(Count length, Term term) {
    if constexpr (is_same<T, f32>) {
      squares_.add(length, [&](Count i) { return Placed::of<Squares::lowest>(term(i) * term(i)); });
    } else {
      UNROLLED for (int part = 0; part < 3; part++) {
        squares_.add(length, [&](Count i) __attribute__((always_inline)) {
          const Placed x = Placed::of<Sums::lowest>(term(i));
          const U64 high = x.whole >> 27, low = x.whole & 0x7ffffff;
          const U64 product = (part ? high : low) * (part == 2 ? high : low) << (part == 1);
          return Placed{product, x.position + x.position + 27 * part, {}};
        });
      }
    }
  }

  KERNEL StandIn take_stand_in() {
    StandIn found[1];
    if constexpr (is_same<T, f32>) return sum_.take(found), found[0];
    else return sum_.take_stand_in();
  }

  // Field by field, since a copy of the whole would stall the loads that follow.
  KERNEL LaneCensus take_census() {
    const LaneCensus found = {census_.count, census_.nans, {census_.infinities[0], census_.infinities[1]},
                              census_.has_others};
    census_.count = census_.nans = 0, census_.infinities[0] = census_.infinities[1] = census_.has_others = Mask<f64>();
    return found;
  }

  // The digits of a lane with an infinity, or with a NaN that counts, are never read.
  KERNEL void count(const T* x, Count step, Count length, bool keeps_negative_zero, bool surveys) {
    census_.count = census_.count + f64(length);
    if (!keeps_negative_zero) census_.has_others = !Mask<f64>();
    if (!surveys) return;
    F64 nans = census_.nans, low = 0, high = 0;
    U64 others = 0;
    for (Count i = 0; i < length; i++) {
      const F64 term = L::load(x + i * step);
      nans = nans + select(term == term, 0, F64(1)), low = min(term, low), high = max(term, high);
      others = others | (bits(term) ^ Format<f64>::sign);
    }
    census_.nans = nans, census_.has_others = census_.has_others | (others != 0);
    census_.infinities[0] = census_.infinities[0] | is_infinite(high);
    census_.infinities[1] = census_.infinities[1] | is_infinite(low);
    surveys_first_ = all(census_.infinities[0] | census_.infinities[1] | (nans > (SkipsNan ? infinity<f64>() : 0)));
  }

 public:
  // Negative zeros are looked for only if that `keeps_negative_zero`.
  OUT_OF_LINE void add(const T* x, Count step, Count length, bool keeps_negative_zero) {
    const bool was_surveyed = surveys_first_;
    if (was_surveyed) count(x, step, length, keeps_negative_zero, true);
    if (surveys_first_) return;

    U64 top = 0;
    const auto term = [&](Count i) __attribute__((always_inline)) {
      const F64 found = L::load(x + i * step);
      prefetch<1>(x + i * step, 256);
      if constexpr (SkipsNan || !has_levels) top = roughly_greater(top, bits(abs(found)));
      return SkipsNan || HasSquares ? select(is_finite(found), found, 0) : found;
    };
    if constexpr (has_levels) {
      sum_.add(length, [&](Count i, int) { return term(i); });
      top = roughly_greater(top, bits(abs(sum_.greatest())));
    } else {
      sum_.add(length, [&](Count i) __attribute__((always_inline)) { return Placed::of<Sums::lowest>(term(i)); });
    }
    if constexpr (HasSquares) add_squares(length, term);
    if (!was_surveyed) count(x, step, length, keeps_negative_zero, keeps_negative_zero || any(has_nonfinite(top)));
  }

  // Adds the first lanes to states that are `step` apart, and starts again.
  template <class State> OUT_OF_LINE void move_to(State* states, Count step, int lanes) {
    sum_.move_to(states->sum, step * sizeof(State), lanes);
    if constexpr (HasSquares) squares_.move_to(states->squares, step * sizeof(State), lanes);
    const LaneCensus found = take_census();
    for (int i = 0; i < lanes; i++) {
      const auto of = [i](F64 x) { return i64(native::lane<f64>(x.raw, i)); };
      Census& census = states[i * step].census;
      census.terms += of(SkipsNan ? found.count - found.nans : found.count), census.nans += of(found.nans);
      census.negative_zeros += of(select(found.has_others, 0, found.count));
      for (int sign = 0; sign < 2; sign++) census.infinities[sign] += of(select(found.infinities[sign], F64(1), 0));
    }
  }

  // What the `Exact` of a variance would give. It starts again.
  template <class Kind> KERNEL F64 take_spreads(const FoldOptions& options, Notes<F64>& notes) {
    const LaneCensus census = take_census();
    const F64 count = SkipsNan ? census.count - census.nans : census.count;
    const LaneLeading x = take_squared_distances(sum_, squares_, max(count, F64(1)), Kind::is_about_zero(options));
    return Kind::Exact::result(x.high, x.low, x.exponent, count, census.nans != 0,
                               census.infinities[0] | census.infinities[1], options, notes);
  }

  // What the `Exact` of a sum or a mean would give. It starts again.
  template <bool Divides> KERNEL F64 take_sums(bool to_odd, Notes<F64>& notes) {
    const LaneCensus census = take_census();
    const F64 count = SkipsNan ? census.count - census.nans : census.count;
    const StandIn total = take_stand_in();
    F64 y = Divides ? total.mean<T>(max(count, F64(1)), to_odd) : select(census.has_others, total.sum<T>(to_odd), -0.0);

    if constexpr (Divides) notes.too_few = count == 0;
    const auto is_nan = SkipsNan ? notes.too_few : census.nans != 0;
    const auto has_infinity = census.infinities[0] | census.infinities[1];
    notes.is_invalid = census.infinities[0] & census.infinities[1] & !is_nan;
    notes.overflowed = overflows<T>(y) & !(is_nan | has_infinity);
    y = select(has_infinity, select(census.infinities[0], infinity<f64>(), -infinity<f64>()), y);
    return select(is_nan | notes.is_invalid, not_a_number<f64>(), y);
  }
};

}  // namespace fastmath
