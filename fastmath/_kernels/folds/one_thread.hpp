// A fold as a GPU's thread runs it, on plain elements. cuda/ has the kernels, in which such threads work together.
#pragma once
#include "cuda/operands.hpp"
#include "fold.hpp"

namespace fastmath {

template <class Kind> struct OneThread {
  using State = typename Kind::State;
  using Term = typename Kind::Term;
  using V = Lanes<typename Kind::Operand>;

  // Adds the pack of terms that begins at `first`, and one every `step` terms after it. The last may be cut short.
  template <class Terms>
  static KERNEL void add_all(State& state, const Terms& terms, i64 first, int step, i64 end, Rigour rigour) {
    constexpr int width = Terms::width, packs_in_run = longest_run / width;
    for (; first < end; first += packs_in_run * step) {
      int count = longest_run;
      if (end - first < packs_in_run * step) {
        const int left = end - first, rest = left & (step - 1);
        count = (left >> (31 - __clz(step))) * width + (rest < width ? rest : width);
      }
      const auto place_of = [&](int i) { return first + (i / width * step + i % width); };
      State found;
      fold_run(found, terms, count, place_of, rigour);
      if constexpr (takes_index<Kind>) Kind::place(found, place_of(found.index.raw), 0);
      Kind::merge(state, found);
    }
  }

  static KERNEL void add(State& state, Term x) { Kind::add(state, operand_of(x)); }

  // An unsure result is NaN, which tells the exact kernels where to look.
  template <int Position> static KERNEL auto result(const State& state, const FoldOptions& options, bool& has_unsure) {
    Notes<V> notes;
    auto y = result_at<Position>(Kind::finish(state, options, notes));
    if constexpr (can_be_unsure<Kind>) {
      has_unsure |= any(notes.unsure), y = select(notes.unsure, not_a_number<f64>(), y);
    }
    if constexpr (is_same<typename Kind::Result, f32> && sizeof y == 8) return narrowed(y.raw);
    else return y.raw;
  }

 private:
  static KERNEL V operand_of(Term x) {
    if constexpr (sizeof x == sizeof(V)) return x;
    else return widened(x);
  }

  template <class Terms, class Places>
  static KERNEL void fold_run(State& found, const Terms& terms, int count, Places place_of, Rigour rigour) {
    constexpr int width = Terms::width, in_flight = Terms::packs_in_flight;
    typename Kind::Run run;
    const auto take = [&](bool is_first, V x) { is_first ? run.start(x) : run.add(x); };
    const auto load = [&](int i) { return operand_of(term_of<Term>(terms, place_of(i))); };
    const int packs = count / width;
    _Pragma("unroll 1") for (int done = 0; done < packs; done += in_flight) {
      typename Terms::template Loaded<width> loaded[in_flight];
      UNROLLED for (int i = 0; i < in_flight; i++) {
        if (done + i < packs) loaded[i] = terms.template load<width>(place_of((done + i) * width));
      }
      UNROLLED for (int i = 0; i < in_flight; i++) {
        if (done + i >= packs) break;
        UNROLLED for (int k = 0; k < width; k++) {
          Term x;
          Terms::compute(loaded[i], k, x);
          take(i + k == 0 && done == 0, operand_of(x));
        }
      }
    }
    _Pragma("unroll 1") for (int i = packs * width; i < count; i++) take(i == 0, load(i));
    if constexpr (is_same<decltype(run.finish(found, count, rigour)), void>) run.finish(found, count, rigour);
    else if (!run.finish(found, count, rigour)) Kind::retry(found, count, load);
  }
};

}  // namespace fastmath
