// The loops of a fold's `Exact`, which has one state. A sum takes the runs that were exact in vectors as they are.
#pragma once
#include "_kernels/folds/bounded.hpp"
#include "states.hpp"

namespace fastmath {

template <class Exact, class = void> constexpr bool takes_runs = false;
template <class Exact> constexpr bool takes_runs<Exact, decltype(void(&Exact::add_run))> = true;

template <class Kind> class ExactLoops {
  using Exact = typename Kind::Exact;
  using State = typename Exact::State;
  using Term = typename Kind::Term;
  using Count = std::ptrdiff_t;
  static constexpr int width = F64::width, run_size = longest_run * width;

  static KERNEL State& state_in(States states) { return *reinterpret_cast<State*>(states.memory); }

  static KERNEL Term result(States states, int& errors) {
    return Exact::finish(state_in(states), *static_cast<const FoldOptions*>(states.parameters), errors);
  }

  static KERNEL bool add_run(State& state, const Term* x) {
    if constexpr (takes_runs<Exact>) {
      typename Kind::Run run;
      run.start(FoldLanes<Kind>::load(x));
      for (int i = width; i < run_size; i += width) run.add(FoldLanes<Kind>::load(x + i));
      if (any((!run.is_exact(run.mass)) | (bits(run.hi) == Format<f64>::sign))) return false;
      F64 count = longest_run;
      if constexpr (std::is_base_of_v<Counted<true>, typename Kind::Run>) count = run.count;
      const auto lane = [](F64 x, int i) { return native::lane<f64>(x.raw, i); };
      for (int i = 0; i < width; i++) Exact::add_run(state, lane(run.hi, i), lane(run.lo, i), i64(lane(count, i)));
    }
    return takes_runs<Exact>;
  }

  static void start(States states) { state_in(states) = {}; }
  static void merge(States states, States others) { merge_words(state_in(states), state_in(others)); }

  static int add_rows(States states, const Rows& rows) {
    State& state = state_in(states);
    Term* y = reinterpret_cast<Term*>(rows.running);
    int errors = 0;
    if (rows.starts) start(states);
    for (Count row = 0; row < rows.count; row++) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + row * rows.step;
      for (Count done = 0; done < rows.length; done += run_size) {
        const Count end = std::min<Count>(done + run_size, rows.length);
        if (!y && end - done == run_size && add_run(state, x + done)) continue;
        for (Count i = done; i < end; i++) {
          Exact::add(state, x[i]);
          if (y) *y++ = result(states, errors);
        }
      }
    }
    return Exact::carry(state), errors;
  }

  static int finish(States states, char* const* results) {
    int errors = 0;
    return *reinterpret_cast<Term*>(*results) = result(states, errors), errors;
  }

 public:
  template <bool Scans>
  static constexpr Fold fold = {sizeof(State), 1, Scans, true, nullptr, start, add_rows, add_rows, merge, finish};
};

}  // namespace fastmath
