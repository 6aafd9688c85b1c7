// The loop of windows that slide. _runtime/sliding.cpp has the method.
#pragma once
#include "states.hpp"

namespace fastmath {

template <class Kind, class = void> constexpr bool adds_one_term = false;
template <class Kind> constexpr bool adds_one_term<Kind, decltype(void(&Kind::add))> = true;

// `Finish` stores one vector of results, and gives its error bits.
template <class Adding, class Finish> class SlideLoops {
  using L = FoldLanes<Adding>;
  using State = typename L::State;
  using Term = typename L::Term;

  static KERNEL void add(State& state, const Term* terms) {
    if constexpr (adds_one_term<Adding>) {
      Adding::add(state, L::load(terms));
    } else {
      State one[1];
      fold_runs<Adding>(one, 1, Rigour::usual, [=](int, int) { return L::load(terms); });
      L::merge(state, one[0]);
    }
  }

 public:
  static int slide(States middles, const Windows& windows) {
    const FoldOptions options = *static_cast<const FoldOptions*>(middles.parameters);
    const std::ptrdiff_t count = windows.count, step = windows.step;
    State* const earlier = reinterpret_cast<State*>(windows.room);
    int found = 0;
    for (std::ptrdiff_t at = 0; at < middles.count; at += L::width) {
      State state = Adding::start();
      for (std::ptrdiff_t j = count - 1; j >= 0; j--) {
        add(state, reinterpret_cast<const Term*>(windows.heads) + j * step + at), earlier[j] = state;
      }
      state = L::get(middles, at);
      for (std::ptrdiff_t j = 0; j < count; j++) {
        if (j) add(state, reinterpret_cast<const Term*>(windows.tails) + (j - 1) * step + at);
        State whole = earlier[j];
        Adding::merge(whole, state);
        const std::ptrdiff_t lanes = windows.lanes - at;
        found |= Finish::finish(whole, options, windows.results, j * step + at, middles.unsure + at, lanes);
      }
    }
    return found;
  }
};

}  // namespace fastmath
