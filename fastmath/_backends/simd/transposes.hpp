// Turning rows into columns, so that each lane of a vector follows a row of its own.
#pragma once
#include <utility>

#include "memory.hpp"

namespace fastmath {

template <class T, int Width> struct Pack {
  typedef T Type __attribute__((vector_size(Width * sizeof(T)), aligned(alignof(T)), may_alias));
};

// The even or the odd lanes of a, and then those of b.
template <int Parity, class Vector, int... Lane>
KERNEL Vector every_other(Vector a, Vector b, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(a, b, (2 * Lane + Parity)...);
}
template <int Parity, class Vector> KERNEL Vector every_other(Vector a, Vector b) {
  return every_other<Parity>(a, b, std::make_integer_sequence<int, sizeof a / sizeof a[0]>());
}

template <int First, class Vector, int... Lane>
KERNEL Vector every_third(Vector a, Vector b, Vector c, std::integer_sequence<int, Lane...>) {
  constexpr int width = sizeof...(Lane);
  const Vector early = __builtin_shufflevector(a, b, (3 * Lane + First) % (2 * width)...);
  return __builtin_shufflevector(early, c, (3 * Lane + First < 2 * width ? Lane : 3 * Lane + First - width)...);
}

// Deals the lanes of Count vectors out in turn to Count others. The steps are in elements.
template <int Count, int Width, class T>
KERNEL void deal(T* to, std::ptrdiff_t to_step, const T* from, std::ptrdiff_t from_step) {
  using Unaligned = typename Pack<T, Width>::Type;
  typedef T Vector __attribute__((vector_size(Width * sizeof(T))));
  Vector vectors[Count], next[Count];
  UNROLLED for (int i = 0; i < Count; i++) vectors[i] = *reinterpret_cast<const Unaligned*>(from + i * from_step);
  if constexpr (Count == 3) {
    const Vector a = vectors[0], b = vectors[1], c = vectors[2];
    const std::make_integer_sequence<int, Width> lanes;
    vectors[0] = every_third<0>(a, b, c, lanes), vectors[1] = every_third<1>(a, b, c, lanes);
    vectors[2] = every_third<2>(a, b, c, lanes);
  }
  UNROLLED for (int round = 1; Count != 3 && round < Count; round *= 2) {
    UNROLLED for (int i = 0; i < Count / 2; i++) {
      next[i] = every_other<0>(vectors[2 * i], vectors[2 * i + 1]);
      next[i + Count / 2] = every_other<1>(vectors[2 * i], vectors[2 * i + 1]);
    }
    UNROLLED for (int i = 0; i < Count; i++) vectors[i] = next[i];
  }
  UNROLLED for (int i = 0; i < Count; i++) *reinterpret_cast<Unaligned*>(to + i * to_step) = vectors[i];
}

// At most Width rows of any element type T, as columns of Width elements.
template <class T, int Width> class Columns {
  using Count = std::ptrdiff_t;
  struct Bytes { char of[sizeof(T)]; };
  typedef Either<(sizeof(T) > 8), Bytes, typename Integers<std::min<int>(sizeof(T), 8)>::Unsigned> Word;
  static constexpr bool has_squares = 1 < Width && Width <= 16;

  static KERNEL void copy(Word* to, const Word* from) { __builtin_memcpy(to, from, sizeof(T)); }

  static OUT_OF_LINE void read_squares(Word* to, const Word* from, Count step, int length) {
    for (int i = 0; i < length; i += Width) {
      const int at = std::max(0, std::min(i, length - Width));
      if (step != length) UNROLLED for (int row = 0; row < Width; row++) prefetch<64>(from + row * step + at, 512);
      deal<Width, Width>(to + at * Width, Width, from + at, step);
    }
  }

  static OUT_OF_LINE void read_each(T* columns, const T* x, Count step, int rows, int length) {
    Word* const to = reinterpret_cast<Word*>(columns);
    const Word* const from = reinterpret_cast<const Word*>(x);
    if (rows < Width) __builtin_memset(columns, 0, length * Width * sizeof(T));
    for (int row = 0; row < rows; row++) {
      for (int i = 0; i < length; i++) copy(to + i * Width + row, from + row * step + i);
    }
  }

 public:
  // Width rows. There must be room for a whole square, and Width elements may be read from the last row.
  static KERNEL void read_all(T* columns, const T* x, Count step, int length) {
    Word* const to = reinterpret_cast<Word*>(columns);
    const Word* const from = reinterpret_cast<const Word*>(x);
    if (step == length) {
      if (length == 2) return deal<2, Width>(to, Width, from, Width);
      if (length == 4) return deal<4, Width>(to, Width, from, Width);
      if constexpr (has_squares) {
        if (length == 3) return deal<3, Width>(to, Width, from, Width);
        if (Width > 8 && length == 8) return deal<8, Width>(to, Width, from, Width);
      }
    }
    if constexpr (!has_squares) return read_each(columns, x, step, Width, length);
    else read_squares(to, from, step, length);
  }

  // Any number of rows. `may_overrun` allows what `read_all` does.
  static OUT_OF_LINE void read(T* columns, const T* x, Count step, int rows, int length, bool may_overrun) {
    if constexpr (Width > 1) {
      if (rows == Width && (length >= Width || may_overrun)) return read_all(columns, x, step, length);
    }
    read_each(columns, x, step, rows, length);
  }

  // Packed rows may be overrun by Width elements.
  static OUT_OF_LINE void write(T* y, Count step, const T* columns, int rows, int length) {
    Word* const to = reinterpret_cast<Word*>(y);
    const Word* const from = reinterpret_cast<const Word*>(columns);
    if constexpr (has_squares) {
      for (int i = 0; rows == Width && (length >= Width || step == length); i += Width) {
        if (i >= length) return;
        const int at = std::max(0, std::min(i, length - Width));
        deal<Width, Width>(to + at, step, from + at * Width, Width);
      }
    }
    for (int row = 0; row < rows; row++) {
      for (int i = 0; i < length; i++) copy(to + row * step + i, from + i * Width + row);
    }
  }
};

}  // namespace fastmath
