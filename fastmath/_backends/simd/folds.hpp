// Turns a fold into loops. Where the order of the terms can show, it is the same on every CPU.
#pragma once
#include <algorithm>
#include <type_traits>

#include "_backends/fold.hpp"
#include "_kernels/folds/fold.hpp"
#include "memory.hpp"

// The loop's turns touch different memory.
#if defined(__clang__)
#define APART _Pragma("clang loop vectorize(assume_safety)")
#else
#define APART _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace fastmath {

template <class Kind, class = void> constexpr bool takes_index = false;
template <class Kind>
constexpr bool takes_index<Kind, decltype(Kind::add(std::declval<typename Kind::State&>(), 0, 0))> = true;

template <class Kind, class = void> constexpr bool works_on_vectors = false;
template <class Kind>
constexpr bool works_on_vectors<Kind, std::void_t<typename Kind::Field>> = !is_same<typename Kind::Field, long double>;

template <class Value> KERNEL void store_results(char* const* results, std::ptrdiff_t i, Value y) {
  reinterpret_cast<Value*>(*results)[i] = y;
}
template <class... Values> KERNEL void store_results(char* const* results, std::ptrdiff_t i, Results<Values...> y) {
  store_results(results, i, y.first);
  if constexpr (sizeof...(Values) > 1) store_results(results + 1, i, y.rest);
}

template <class Kind> class FoldLoops {
  using Term = typename Kind::Term;
  using State = typename Kind::State;
  using Count = std::ptrdiff_t;

  // States lie field by field, so that neighbours fill a vector.
  class Fields {
    struct alignas(State) Wide { char bytes[alignof(State)]; };
    using Word = Either<(alignof(State) > 8), Wide, typename Integers<std::min<int>(alignof(State), 8)>::Unsigned>;
    static constexpr int field_count = sizeof(State) / sizeof(Word);
    struct Words { Word of[field_count]; };
    Word* words_;
    Count count_;

   public:
    KERNEL explicit Fields(States states, Count first = 0)
        : words_(reinterpret_cast<Word*>(states.memory) + first), count_(states.count) {}

    KERNEL State get(Count i) const {
      Words words;
      UNROLLED for (int k = 0; k < field_count; k++) words.of[k] = words_[k * count_ + i];
      return bit_cast<State>(words);
    }

    KERNEL void set(Count i, State state) const {
      const Words words = bit_cast<Words>(state);
      UNROLLED for (int k = 0; k < field_count; k++) words_[k * count_ + i] = words.of[k];
    }
  };

  static KERNEL void add_each(Fields states, const Term* x, Count count, Count index, Count index_step) {
    APART for (Count i = 0; i < count; i++, index += index_step) {
      State state = states.get(i);
      add_term<Kind>(state, x[i], index);
      states.set(i, state);
    }
  }

  // Both return how many terms they took.
  static KERNEL Count add_in_vectors(State& state, const Term* x, Count count) {
    using Vector = Lanes<typename Kind::Field>;
    using Wide = typename Kind::template StateOf<Vector>;
    constexpr Count width = Vector::width, unroll = 4;
    if (count < unroll * width) return 0;
    struct alignas(Wide) Memories { char bytes[sizeof(Wide)]; } memory;
    const Fields lanes({memory.bytes, width});
    for (Count i = 0; i < width; i++) lanes.set(i, Kind::start());
    Wide wide[unroll];
    UNROLLED for (int k = 0; k < unroll; k++) __builtin_memcpy(&wide[k], &memory, sizeof memory);
    Count done = 0;
    for (; done + unroll * width <= count; done += unroll * width) {
      prefetch<unroll * sizeof(Vector)>(x + done, prefetch_distance);
      UNROLLED for (int k = 0; k < unroll; k++) Kind::add(wide[k], Memory<Lanes<Term>>::load(x + done + k * width));
    }
    for (; done + width <= count; done += width) Kind::add(wide[0], Memory<Lanes<Term>>::load(x + done));
    UNROLLED for (int k = 1; k < unroll; k++) Kind::merge(wide[0], wide[k]);
    __builtin_memcpy(&memory, &wide[0], sizeof memory);
    for (Count i = 0; i < width; i++) Kind::merge(state, lanes.get(i));
    return done;
  }

  static KERNEL Count add_in_strands(State& state, const Term* x, Count count, Count index, Count index_step) {
    constexpr Count strand_count = 32;
    if (count < 2 * strand_count) return 0;
    alignas(64) char memory[strand_count * sizeof(State)];
    const Fields strands({memory, strand_count});
    for (Count i = 0; i < strand_count; i++) strands.set(i, Kind::start());
    Count done = 0;
    for (; done + strand_count <= count; done += strand_count) {
      prefetch<strand_count * sizeof(Term)>(x + done, prefetch_distance);
      add_each(strands, x + done, strand_count, index + done * index_step, index_step);
    }
    for (Count i = 0; i < strand_count; i++) Kind::merge(state, strands.get(i));
    return done;
  }

  static KERNEL void add_all(State& state, const Term* x, Count count, Count index, Count index_step) {
    Count done;
    if constexpr (works_on_vectors<Kind>) done = add_in_vectors(state, x, count);
    else done = add_in_strands(state, x, count, index, index_step);
    for (; done < count; done++) add_term<Kind>(state, x[done], index + done * index_step);
  }

  static void start(States states) {
    for (Count i = 0; i < states.count; i++) Fields(states).set(i, Kind::start());
  }

  template <bool Across, bool Scans> static void add_rows(States all, const Rows& given) {
    const Rows rows = given;
    for (Count row = 0, at = 0; row < rows.count; row++, at += rows.length) {
      const Fields states(all, rows.state + row * rows.state_step);
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + at;
      const Count index = rows.index + row * rows.index_step;
      if constexpr (Across) {
        State state = states.get(0);
        if constexpr (!Scans) add_all(state, x, rows.length, index, rows.index_step_in_row);
        for (Count i = 0; Scans && i < rows.length; i++) {
          add_term<Kind>(state, x[i], index + i);
          store_results(&rows.running, at + i, Kind::finish(state, index + i + 1));
        }
        states.set(0, state);
      } else {
        add_each(states, x, rows.length, index, 0);
        for (Count i = 0; Scans && i < rows.length; i++) {
          store_results(&rows.running, at + i, Kind::finish(states.get(i), index + 1));
        }
      }
    }
  }

  static void merge(States states, States others) {
    for (Count i = 0; i < states.count; i++) {
      State state = Fields(states).get(i);
      Kind::merge(state, Fields(others).get(i));
      Fields(states).set(i, state);
    }
  }

  static void finish(States states, char* const* results, Count term_count) {
    for (Count i = 0; i < states.count; i++) store_results(results, i, Kind::finish(Fields(states).get(i), term_count));
  }

 public:
  template <bool Scans> static constexpr Fold fold() {
    return {sizeof(State), std::is_base_of_v<IeeeErrors, Kind>, std::is_base_of_v<AnyOrder, Kind>,
            Scans || takes_index<Kind>, start, add_rows<true, Scans>, add_rows<false, Scans>, merge, finish};
  }
};

}  // namespace fastmath

#define FASTMATH_FOLD(symbol, scans, ...) \
  FASTMATH_EXPORT const fastmath::Fold fastmath_##symbol = fastmath::FoldLoops<__VA_ARGS__>::fold<scans>();
