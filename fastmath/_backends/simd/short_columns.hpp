// Sums and means down columns of a few terms. NumPy takes so little time for each of those that a state in memory, or
// a second pass for the unsure ones, would cost several times as much.
#pragma once
#include "exact_loops.hpp"
#include "strips.hpp"

namespace fastmath {

template <class Kind> class ShortColumns {
 public:
  static constexpr int longest = 16;

  static int finish(States states, const Rows& rows) {
    const FoldOptions options = *static_cast<const FoldOptions*>(states.parameters);
    const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]);
    Term* const y = reinterpret_cast<Term*>(rows.results);
    const Count left = rows.length % at_once, whole = rows.length - left;
    int errors = finish_columns(x, rows.step, rows.count, whole, y, options);
    if (!left) return errors;
    alignas(64) Term padded[longest * at_once], results[at_once];
    std::fill_n(padded, rows.count * at_once, 0);
    for (Count i = 0; i < rows.count; i++) std::copy_n(x + whole + i * rows.step, left, padded + i * at_once);
    errors |= finish_columns(padded, at_once, rows.count, at_once, results, options);
    return std::copy_n(results, left, y + whole), errors;
  }

 private:
  using Term = typename Kind::Term;
  using L = FoldLanes<Kind>;
  using Count = std::ptrdiff_t;
  static constexpr bool skips_nan = Kind::Exact::skips_nan, divides = Kind::Exact::divides;
  static constexpr int width = L::width, vectors = 4, at_once = vectors * width;
  static constexpr int longest_run_here = 8;  // beyond which a whole strip is quicker

  // Where the bounds leave doubt they are likely to again, so some more columns then go straight to the exact way.
  static OUT_OF_LINE int finish_columns(const Term* x, Count step, Count length, Count count, Term* y,
                                        const FoldOptions& given) {
    const FoldOptions options = given;
    int errors = 0;
    // float64 is read twice there, and the cache may have no room for more rows with one offset.
    [[maybe_unused]] Count next_try = is_same<Term, f32> || length <= longest_run_here ? 0 : count;
    for (Count first = 0, doubts = 0; first < count;) {
#if defined(FASTMATH_VECTOR_BYTES)
      if (!doubts && first >= next_try) {
        const Count done = finish_narrow(x + first, step, length, count - first, y + first, given);
        if ((first += done) == count) break;
        next_try = first + (done ? 1 : 16) * at_once;
      }
#endif
      if (finish_quickly(x + first, step, length, y + first, options, errors)) {
        first += at_once, doubts = 0;
        continue;
      }
      const Count end = std::min(count, first + ++doubts * at_once);
      for (; first < end; first += at_once) errors |= finish_exactly(x + first, step, length, y + first, given);
    }
    return errors;
  }

#if defined(FASTMATH_VECTOR_BYTES)
  // The first columns, for as long as their terms span so few digits that plain additions lose nothing. Those then need
  // no bound. Returns how many it has finished.
  static OUT_OF_LINE Count finish_narrow(const Term* x, Count step, Count length, Count count, Term* y,
                                         const FoldOptions& given) {
    using V = Lanes<Term>;
    constexpr int parts = at_once / V::width;
    const FoldOptions options = given;
    const bool is_plain_sum = !divides && bit_cast<u64>(options.initial) == 0 && !options.to_odd;
    for (Count first = 0; first < count; first += at_once) {
      Survey<Term, skips_nan> surveys[parts];
      F64 hi[vectors], lo[vectors];
      UNROLLED for (int k = 0; k < vectors; k++) hi[k] = -0.0, lo[k] = 0;
      for (Count i = 0; i < length; i++) {
        const Term* const row = x + first + i * step;
        prefetch<at_once * sizeof(Term)>(row, 512);
        UNROLLED for (int k = 0; k < parts; k++) surveys[k].template add<false>(Memory<V>::load(row + k * V::width));
        if constexpr (is_same<Term, f32>) {
          UNROLLED for (int k = 0; k < vectors; k++) hi[k] = hi[k] + number_at(row + k * width);
        }
      }
      Mask<Term> is_narrow = surveys[0].is_narrow();
      UNROLLED for (int k = 1; k < parts; k++) is_narrow = is_narrow & surveys[k].is_narrow();
      if (!all(is_narrow)) return first;

      if constexpr (is_same<Term, f64>) {
        UNROLLED for (int k = 0; k < vectors; k++) hi[k] = -4 * surveys[k].mass;  // -0 if every term is zero
        with_adders([&](auto shares) __attribute__((always_inline)) {
          for (Count i = 0; i < length; i++) {
            const Term* const row = x + first + i * step;
            UNROLLED for (int k = 0; k < vectors; k++) add_to_biased<shares>(hi[k], lo[k], number_at(row + k * width));
          }
        });
        UNROLLED for (int k = 0; k < vectors; k++) hi[k] = hi[k] - (0 - 4 * surveys[k].mass);
      }
      if (is_plain_sum) {
        UNROLLED for (int k = 0; k < vectors; k++) L::store(y + first + k * width, hi[k] + lo[k]);
        continue;
      }
      Mask<f64> has_note = {};
      UNROLLED for (int k = 0; k < vectors; k++) {
        typename Kind::State state;
        state.hi = hi[k], state.lo = lo[k], state.bound = 0, state.top = 0;
        if constexpr (skips_nan && is_same<Term, f32>) state.count = Widened(surveys[k / 2].count)[k % 2];
        else if constexpr (skips_nan) state.count = surveys[k].count;
        Notes<F64> notes;
        L::store(y + first + k * width, Kind::finish(state, options, notes));
        has_note = has_note | notes.unsure | notes.too_few | notes.has_error();
      }
      if (any(has_note)) return first;
    }
    return count;
  }

  static KERNEL F64 number_at(const Term* x) { return Survey<f64, skips_nan>::without_nan(L::load(x)); }
#endif

  static KERNEL bool finish_quickly(const Term* x, Count step, Count length, Term* y, const FoldOptions& options,
                                    int& errors) {
    using Strips = WholeStrips<typename Kind::Loops>;
    const auto finish = [&](const typename Kind::State& state, int at) __attribute__((always_inline)) {
      Notes<F64> notes;
      L::store(y + at, Kind::finish(state, options, notes));
      if (!any(notes.unsure | notes.too_few | notes.has_error())) return true;
      return errors |= L::errors_in(notes, width), !any(notes.unsure);
    };
    if constexpr (Strips::exists) {
      for (int first = 0; length > longest_run_here && first < at_once; first += Kind::side_by_side * width) {
        typename Kind::State states[Kind::side_by_side];
        const Strip<Term> strip = {x + first, step, length, 512, Count(step * sizeof(Term)), 0, 0, 0, Rigour::usual};
        if (!Strips::template fold<false>(states, strip)) return false;
        UNROLLED for (int k = 0; k < Kind::side_by_side; k++) {
          if (!finish(states[k], first + k * width)) return false;
        }
      }
      if (length > longest_run_here) return true;
    }
    for (Count i = 0; i < length; i++) prefetch<at_once * sizeof(Term)>(x + i * step, 512);
    for (int first = 0; first < at_once; first += 2 * width) {
      typename Kind::Run runs[2];
      UNROLLED for (int k = 0; k < 2; k++) runs[k].start(L::load(x + first + k * width));
      for (Count i = 1; i < length; i++) {
        UNROLLED for (int k = 0; k < 2; k++) runs[k].add(L::load(x + first + i * step + k * width));
      }
      UNROLLED for (int k = 0; k < 2; k++) {
        typename Kind::State state;
        runs[k].finish(state, int(length), Rigour::lax);
        if (!finish(state, first + k * width)) return false;
      }
    }
    return true;
  }

  // The terms that count of a vector of columns.
  struct Column {
    F64 terms[longest + 1], count, mass;
    F64 special;  // the sum of those that are not finite
    I64 exponent;

    KERNEL void read(const Term* x, Count step, Count length, f64 initial) {
      F64 numbers = skips_nan ? 0 : length, size = abs(F64(initial));
      for (Count i = 0; i < length; i++) {
        F64 term = L::load(x + i * step);
        if constexpr (skips_nan) numbers = select(term == term, numbers + 1, numbers);
        if constexpr (skips_nan) term = select(term == term, term, 0);
        terms[i] = term, size = size + abs(term);
      }
      terms[length] = initial, count = numbers, mass = size, exponent = 0;
      F64 sum = 0;
      for (Count i = 0; any(!is_finite(size)) && i <= length; i++) sum = sum + select(is_finite(terms[i]), 0, terms[i]);
      special = sum;
    }

    // So that no partial sum is infinite. Returns false if that would round a term.
    KERNEL bool make_room(Count length) {
      const auto is_huge = !(mass < 0x1.fp1023), is_special = special != 0;
      if (!any(is_huge)) return true;
      const F64 scale = select(is_huge, 0x1p-5, F64(1)), inverse = select(is_huge, 0x1p5, F64(1));
      Mask<f64> was_rounded = {};
      for (Count i = 0; i < length; i++) {
        const F64 term = select(is_special, 0, terms[i]);
        terms[i] = term * scale, was_rounded = was_rounded | (terms[i] * inverse != term);
      }
      exponent = select(is_huge, I64(5), 0);
      return !any(was_rounded);
    }

    // So that no addition gives a subnormal, which is slow. A product of one is too, so this adds to the exponents.
    // That gives a subnormal a leading bit, which is taken off again.
    KERNEL void lift(Count length) {
      const auto is_tiny = (mass < 0x1p-900) & (mass != 0);
      if (!any(is_tiny)) return;
      for (Count i = 0; i < length; i++) {
        const F64 raised = from_bits(bits(abs(terms[i])) + (300ull << 52));
        terms[i] = select(is_tiny, copysign(min(raised, raised + (raised - 0x1p-722)), terms[i]), terms[i]);
      }
      exponent = select(is_tiny, I64(-300), exponent);
    }
  };

  // Each pass adds up the terms and leaves in their place what the additions lost, so their total never changes. That
  // goes on until the last two are nearly all of it, and the others tell its side of the nearest number of 63 digits.
  static KERNEL bool distil(Column (&columns)[vectors], Count length, StandIn (&totals)[vectors]) {
    const F64 least_normal = Format<f64>::smallest_normal;  // a product of anything less is slow
    for (Count pass = 0; pass <= length; pass++) {
      F64 hi[vectors], rest[vectors], mass[vectors];
      UNROLLED for (int k = 0; k < vectors; k++) hi[k] = columns[k].terms[0], rest[k] = mass[k] = 0;
      for (Count i = 1; i < length; i++) {
        UNROLLED for (int k = 0; k < vectors; k++) {
          const Pair<f64> sum = shared_exact_sum(hi[k], columns[k].terms[i]);
          hi[k] = sum.hi, columns[k].terms[i - 1] = sum.lo;
          if (i + 1 < length) mass[k] = mass[k] + abs(sum.lo);
        }
      }
      Mask<f64> is_unsettled = {};
      UNROLLED for (int k = 0; k < vectors; k++) {
        columns[k].terms[length - 1] = hi[k];
        is_unsettled = is_unsettled | ((mass[k] != 0) & (max(mass[k], least_normal) * 0x1p20 > abs(hi[k])));
      }
      if (any(is_unsettled)) continue;
      for (Count i = 0; i + 2 < length; i++) {
        UNROLLED for (int k = 0; k < vectors; k++) rest[k] = rest[k] + columns[k].terms[i];
      }
      UNROLLED for (int k = 0; k < vectors; k++) {
        const F64 lo = columns[k].terms[length - 2], bias = from_bits(bits(hi[k]) & Format<f64>::infinity) * 0x1.8p-10;
        const F64 nearest = ((lo + rest[k]) + bias) - bias, beyond = (lo - nearest) + rest[k];
        const F64 margin = select(abs(beyond) < least_normal, 0, abs(beyond)) * 0x1p46;
        is_unsettled = is_unsettled | (max(margin, least_normal) < mass[k]);  // so small a rest was not rounded
        totals[k].pair = ordered_sum(hi[k], rounded_to_odd(ordered_sum(nearest, beyond)));
      }
      if (!any(is_unsettled)) return true;
    }
    return false;
  }

  // -0 where every term is, and else 0.
  static KERNEL F64 zero_of(const Term* x, Count step, Count length) {
    F64 zero = -0.0;
    for (Count i = 0; i < length; i++) zero = select(bits(L::load(x + i * step)) == Format<f64>::sign, zero, 0);
    return zero;
  }

  static OUT_OF_LINE int finish_exactly(const Term* x, Count step, Count length, Term* y, const FoldOptions& options) {
    const Count count = length + (options.initial != 0);
    Column columns[vectors];
    StandIn totals[vectors];
    UNROLLED for (int k = 0; k < vectors; k++) columns[k].read(x + k * width, step, length, options.initial);
    if constexpr (is_same<Term, f32>) {
      Levels<vectors> levels;
      levels.add(count, [&](Count i, int k) { return columns[k].terms[i]; }), levels.take(totals);
    } else {
      bool has_room = true;
      for (Column& column : columns) has_room &= column.make_room(count), column.lift(count);
      if (!has_room || !distil(columns, count, totals)) return finish_by_digits(x, step, length, y, options);
    }

    int errors = 0;
    UNROLLED for (int k = 0; k < vectors; k++) {
      const Column& column = columns[k];
      StandIn total = {totals[k].pair, is_same<Term, f32> ? 0 : column.exponent};
      Notes<F64> notes;
      F64 found;
      if constexpr (divides) {
        if constexpr (is_same<Term, f64>) {
          const auto is_tiny = abs(total.pair.hi) < 0x1p-800;
          const F64 scale = select(is_tiny, 0x1p300, F64(1));
          total = {{total.pair.hi * scale, total.pair.lo * scale}, total.exponent - select(is_tiny, I64(300), 0)};
        }
        notes.too_few = column.count == 0, found = total.mean<Term>(max(column.count, F64(1)), options.to_odd);
      } else {
        found = total.sum<Term>(options.to_odd) + 0;
        if (keeps_negative_zero(options)) found = select(found == 0, zero_of(x + k * width, step, length), found);
      }
      const auto is_special = column.special != 0, is_no_number = is_nan(column.special) | notes.too_few;
      notes.is_invalid = is_nan(column.special) & !is_nan(column.mass);
      notes.overflowed = overflows<Term>(found) & !is_special;
      L::store(y + k * width, select(is_no_number, not_a_number<f64>(), select(is_special, column.special, found)));
      if (any(notes.too_few | notes.has_error())) errors |= L::errors_in(notes, width);
    }
    return errors;
  }

  static OUT_OF_LINE int finish_by_digits(const Term* x, Count step, Count length, Term* y,
                                          const FoldOptions& options) {
    Rows rows = {{reinterpret_cast<const char*>(x)}, nullptr, length, at_once, step};
    rows.results = reinterpret_cast<char*>(y);
    return ExactLoops<Kind>::template fold<false>.along({nullptr, 0, 0, &options}, rows);
  }
};

}  // namespace fastmath
