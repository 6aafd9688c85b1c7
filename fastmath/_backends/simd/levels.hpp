// An exact sum of float32 in each lane of a vector. Their range is so short that a few registers hold it.
#pragma once
#include "memory.hpp"
#include "stand_ins.hpp"

namespace fastmath {

// Each level is a float64 that holds 46 bits of the sum, on top of a bias. Added to it, a term leaves there what is a
// multiple of the level's unit, and the rest goes on to the level below. The last level takes only carries.
// It is 0 again once it has been read.
template <int Vectors> class Levels {
  using Count = std::ptrdiff_t;
  static constexpr int count = 7, side_by_side = 4, between_carries = 60;
  static constexpr f64 biases[count] = {0, 0x1.8p-49, 0x1.8p-3, 0x1.8p43, 0x1.8p89, 0x1.8p135, 0x1.8p181};

  F64 sums_[count][Vectors];

  // Returns what the level does not keep.
  static KERNEL F64 leave(F64& level, F64 x) {
    const F64 before = level;
    return level = before + x, x + by_multiplier(before, -level);
  }

  // Each step waits for the one before, so several terms take theirs side by side.
  template <int N, class Term> KERNEL void add_from(Count first, Term term) {
    F64 x[N];
    UNROLLED for (int i = 0; i < N; i++) x[i] = term(first + i / Vectors, i % Vectors);
    UNROLLED for (int k = count - 2; k > 0; k--) {
      UNROLLED for (int i = 0; i < N; i++) x[i] = leave(sums_[k][i % Vectors], x[i]);
    }
    UNROLLED for (int i = 0; i < N; i++) sums_[0][i % Vectors] = sums_[0][i % Vectors] + x[i];
  }

  // Each level is then at most half of the next one's unit.
  KERNEL void carry() {
    UNROLLED for (int k = 0; k + 1 < count; k++) {
      UNROLLED for (int v = 0; v < Vectors; v++) {
        const F64 next = sums_[k + 1][v];
        sums_[k + 1][v] = next + (sums_[k][v] - biases[k]);
        sums_[k][v] = by_multiplier(sums_[k][v], by_multiplier(next, -sums_[k + 1][v]));
      }
    }
  }

  KERNEL F64 take_level(int k, int v) {
    const F64 x = sums_[k][v] - biases[k];
    return sums_[k][v] = biases[k], x;
  }

  KERNEL void copy(const Levels& other) {
    UNROLLED for (int k = 0; k < count; k++) {
      UNROLLED for (int v = 0; v < Vectors; v++) sums_[k][v] = other.sums_[k][v];
    }
  }

 public:
  KERNEL Levels() {
    UNROLLED for (int k = 0; k < count; k++) {
      UNROLLED for (int v = 0; v < Vectors; v++) sums_[k][v] = biases[k];
    }
  }

  // It is not finite if a term of the first vector was not.
  KERNEL F64 greatest() const { return sums_[count - 1][0]; }

  // `term(i, v)` is the term i of the vector v.
  template <class Term> KERNEL void add(Count length, Term term) {
    constexpr Count at_once = side_by_side / Vectors;
    Levels in_registers;
    in_registers.copy(*this);
    for (Count done = 0; done < length; in_registers.carry()) {
      const Count end = std::min(length, done + between_carries);
      for (; done + at_once <= end; done += at_once) in_registers.template add_from<side_by_side>(done, term);
      for (; at_once > 1 && done < end; done++) in_registers.template add_from<Vectors>(done, term);
    }
    copy(in_registers);
  }

  // Adds the first lanes to Digits that are `step` bytes apart.
  template <class Scalar> KERNEL void move_to(Scalar& first, Count step, int lanes) {
    for (int k = 0; k < count; k++) {
      const F64 level = take_level(k, 0);
      f64 parts[F64::width];
      Memory<F64>::store(parts, select(is_finite(level), level, 0));
      for (Count i = 0; i < lanes; i++) {
        reinterpret_cast<Scalar*>(reinterpret_cast<char*>(&first) + i * step)->add(Unpacked(parts[i]));
      }
    }
  }

  // The first level that does not fit gives the sign of all that is left, which is enough for a float32.
  KERNEL void take(StandIn (&totals)[Vectors]) {
    UNROLLED for (int v = 0; v < Vectors; v++) totals[v] = {{take_level(count - 1, v), 0}, 0};
    UNROLLED for (int k = count - 2; k >= 0; k--) {
      UNROLLED for (int v = 0; v < Vectors; v++) {
        Pair<f64>& pair = totals[v].pair;
        pair.lo = by_multiplier(leave(pair.hi, take_level(k, v)), pair.lo);
      }
    }
  }
};

}  // namespace fastmath
