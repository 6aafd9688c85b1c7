// How a fold's kernel finds the elements of its arrays. _executor/gpu_fold_layouts.py gives the numbers.
//
// The axes that are kept number the results, and those that are folded number each result's terms.
#pragma once
#include "../../elements.hpp"

namespace fastmath {

template <int Count> struct Axes { i64 of[Count]; };

// Strides are in bytes. `start` is where the first term of the first result lies.
template <int Kept, int Folded> struct Strides {
  i64 start;
  Axes<Kept> kept;
  Axes<Folded> folded;
};

template <int Kept, int Folded, int Operands> struct Layout {
  Axes<Kept> kept;
  Axes<Folded> folded;
  Strides<Kept, Folded> strides[Operands];
};

// From a place in C order. Axes mostly merge into one, which needs no division.
template <int Count> KERNEL Axes<Count> indices_of(u64 place, const Axes<Count>& lengths) {
  Axes<Count> indices;
  UNROLLED for (int axis = Count - 1; axis > 0; axis--) {
    const u64 quotient = place / u64(lengths.of[axis]);
    indices.of[axis] = place - quotient * lengths.of[axis], place = quotient;
  }
  indices.of[0] = place;
  return indices;
}

template <int Count> KERNEL i64 offset_of(const Axes<Count>& indices, const Axes<Count>& strides) {
  i64 offset = 0;
  UNROLLED for (int axis = 0; axis < Count; axis++) offset += indices.of[axis] * strides.of[axis];
  return offset;
}

template <int Kept, int Folded>
KERNEL char* row_of(char* array, const Strides<Kept, Folded>& strides, const Axes<Kept>& result) {
  return array + strides.start + offset_of(result, strides.kept);
}

// The three kinds of row that an operand can have. Each loads N consecutive elements.

// It has one value for all the terms.
template <class T> struct Uniform {
  Stored<T> value;

  template <int N, class Indices> KERNEL Pack<T, N> load(const Indices&) const {
    Pack<T, N> pack;
    UNROLLED for (int k = 0; k < N; k++) pack.elements[k] = value;
    return pack;
  }
};

// N is above 1 only if the last stride is 0.
template <class T, int Folded> struct Strided {
  char* row;
  Axes<Folded> strides;

  KERNEL Stored<T>& at(const Axes<Folded>& term) const {
    return *reinterpret_cast<Stored<T>*>(row + offset_of(term, strides));
  }

  template <int N> KERNEL Pack<T, N> load(const Axes<Folded>& term) const {
    return Uniform<T>{at(term)}.template load<N>(term);
  }

  KERNEL void store(const Axes<Folded>& term, const Pack<T, 1>& pack) const { at(term) = pack.elements[0]; }
};

// Along the last axis its elements are adjacent, and each pack of them is aligned.
template <class T, int Folded> struct Packed {
  char* row;
  Axes<Folded> strides;

  template <int N> KERNEL Pack<T, N>& at(const Axes<Folded>& term) const {
    Axes<Folded> known = strides;
    known.of[Folded - 1] = sizeof(Stored<T>);
    return *reinterpret_cast<Pack<T, N>*>(row + offset_of(term, known));
  }

  template <int N> KERNEL Pack<T, N> load(const Axes<Folded>& term) const { return at<N>(term); }
  template <int N> KERNEL void store(const Axes<Folded>& term, const Pack<T, N>& pack) const { at<N>(term) = pack; }
};

// _backends/cuda/fold_source.py writes a struct of such rows for each graph, with these members:
//
//   Loaded<N> load<N>(i64 term)                     the inputs of N consecutive terms
//   static void compute(Loaded<N>, int k, T&...)    the k-th of those terms
//   width, packs_in_flight                          the widest N, and how many loads a thread starts before it waits
template <class Term, class Terms> KERNEL Term term_of(const Terms& terms, i64 place) {
  Term term;
  Terms::compute(terms.template load<1>(place), 0, term);
  return term;
}

}  // namespace fastmath
