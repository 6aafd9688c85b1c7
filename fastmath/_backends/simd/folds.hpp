// Turns a fold into loops.
#pragma once
#include "exact_loops.hpp"
#include "scan_loops.hpp"
#include "short_columns.hpp"
#include "slide_loops.hpp"

namespace fastmath {

// Folds that differ only in `finish` name their common base as `Loops`, so that its loops are compiled once.
template <class Kind, class = void> struct AddingOf { using Type = Kind; };
template <class Kind> struct AddingOf<Kind, std::void_t<typename Kind::Loops>> { using Type = typename Kind::Loops; };

template <class Kind> class FoldLoops {
  using Adding = typename AddingOf<Kind>::Type;
  using L = FoldLanes<Adding>;
  using Reduction = ReductionLoops<Adding>;
  using Result = typename Kind::Result;

  template <class Value> static KERNEL void store(char* const* results, std::ptrdiff_t at, Value y) {
    L::store(reinterpret_cast<Result*>(*results) + at, y);
  }
  template <class... Values> static KERNEL void store(char* const* results, std::ptrdiff_t at, Results<Values...> y) {
    store(results, at, y.first);
    if constexpr (sizeof...(Values) > 1) store(results + 1, at, y.rest);
  }

  // Of one vector, whose first `count` lanes are in use.
  struct OfVector {
    static KERNEL int finish(const typename L::State& state, const FoldOptions& options, char* const* results,
                             std::ptrdiff_t at, unsigned char* unsure, std::ptrdiff_t count) {
      Notes<typename L::V> notes;
      store(results, at, Kind::finish(state, options, notes));
      if (!L::any_of(notes.unsure | notes.too_few | notes.has_error())) return 0;
      const int found = L::errors_in(notes, count);
      return L::any_of(notes.unsure) ? found | L::mark_unsure(unsure, 1, notes.unsure, count) : found;
    }
  };

  static int finish(States states, char* const* results) {
    const FoldOptions options = *static_cast<const FoldOptions*>(states.parameters);
    int found = 0;
    for (std::ptrdiff_t at = 0; at < states.count; at += L::width) {
      found |= OfVector::finish(L::get(states, at), options, results, at, states.unsure + at, states.count - at);
    }
    return found;
  }

  static int along(States states, const Rows& rows) {
    return rows.results ? ShortColumns<Kind>::finish(states, rows) : Reduction::along(states, rows);
  }

 public:
  template <bool Scans> static constexpr Fold fold() {
    Fold loops = {sizeof(typename L::State) / L::width, L::width, Scans || takes_index<Kind>, true, nullptr,
                  Reduction::start, Reduction::across, Reduction::along, Reduction::merge, finish};
    if constexpr (Scans) loops.across = ScanLoops<Kind, Adding>::across, loops.along = ScanLoops<Kind, Adding>::along;
    if constexpr (can_be_unsure<Kind>) loops.exact = &ExactLoops<Kind>::template fold<Scans>;
    if constexpr (is_sum<Kind> && !Scans) loops.along = along, loops.longest_whole_column = ShortColumns<Kind>::longest;
    if constexpr (!Scans && !takes_index<Kind>) loops.slide = SlideLoops<Adding, OfVector>::slide;
    return loops;
  }
};

}  // namespace fastmath

#define FASTMATH_FOLD(symbol, scans, ...) \
  FASTMATH_EXPORT const fastmath::Fold fastmath_##symbol = fastmath::FoldLoops<__VA_ARGS__>::fold<scans>();
