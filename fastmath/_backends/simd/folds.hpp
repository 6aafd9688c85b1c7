// Turns a fold into loops. The compiler vectorises them, and the order of the additions is the same on every CPU.
#pragma once
#include <algorithm>

#include "_backends/fold.hpp"
#include "_backends/loop.hpp"
#include "_kernels/folds.hpp"

namespace fastmath {

template <class Kind> class FoldLoops {
  using Element = typename Kind::Element;
  using Total = typename Kind::Total;
  using Count = std::ptrdiff_t;

  static Total* totals(States states) { return reinterpret_cast<Total*>(states.totals); }
  static Total* losses(States states) { return reinterpret_cast<Total*>(states.losses); }

  static KERNEL void add_each(Total* __restrict total, Total* __restrict lost, const Element* __restrict x, Count n) {
#pragma GCC unroll 1
    for (Count i = 0; i < n; i++) Kind::add(total[i], lost[i], Kind::term(x[i]));
  }

  static KERNEL void add_all(Total& into, Total& lost_into, const Element* x, Count count) {
    constexpr Count strands = 32;
    Total total = into, lost = lost_into;
    if (count >= 2 * strands) {
      Total strand_totals[strands], strand_losses[strands] = {};
      std::fill_n(strand_totals, strands, Kind::start());
      for (; count >= strands; count -= strands, x += strands) add_each(strand_totals, strand_losses, x, strands);
      for (Count i = 0; i < strands; i++) Kind::add(total, lost, strand_totals[i]), lost += strand_losses[i];
    }
    for (Count i = 0; i < count; i++) Kind::add(total, lost, Kind::term(x[i]));
    into = total, lost_into = lost;
  }

  static void start(States states, Count count) {
    std::fill_n(totals(states), count, Kind::start());
    std::fill_n(losses(states), count, 0);
  }

  template <bool Across> static void add_rows(States states, Rows rows) {
    const auto* x = reinterpret_cast<const Element*>(rows.elements);
    for (Count row = 0, at = 0; row < rows.count; row++, at += rows.row_step, x += rows.length) {
      if constexpr (Across) add_all(totals(states)[at], losses(states)[at], x, rows.length);
      else add_each(totals(states) + at, losses(states) + at, x, rows.length);
    }
  }

  static void merge(States states, States others, Count count) {
    for (Count i = 0; i < count; i++) {
      Kind::add(totals(states)[i], losses(states)[i], totals(others)[i]);
      losses(states)[i] += losses(others)[i];
    }
  }

  static void finish(char* results, States states, Count count, double divisor) {
    auto* const y = reinterpret_cast<Element*>(results);
    for (Count i = 0; i < count; i++) y[i] = Kind::finish(totals(states)[i], losses(states)[i], divisor);
  }

 public:
  static constexpr Fold fold = {sizeof(Total), Kind::has_errors, start, add_rows<true>, add_rows<false>, merge, finish};
};

}  // namespace fastmath

#define FASTMATH_FOLD(symbol, ...) \
  FASTMATH_EXPORT const fastmath::Fold fastmath_##symbol = fastmath::FoldLoops<__VA_ARGS__>::fold;
