// A stretch is the few consecutive terms that one thread scans. Each is replaced by its result.
#pragma once
#include "../one_thread.hpp"

namespace fastmath {

template <class Kind> struct Stretch {
  using Thread = OneThread<Kind>;
  typename Kind::Term* terms;
  int count;

  KERNEL Stretch(typename Kind::Term* terms, int count, const FoldOptions&) : terms(terms), count(count) {}

  KERNEL void add_to(typename Kind::State& state) const {
    _Pragma("unroll 2") for (int i = 0; i < count; i++) Thread::add(state, terms[i]);
  }

  // It adds the terms to the state, too.
  KERNEL void scan(typename Kind::State& state, const FoldOptions& options, bool& has_unsure) const {
    _Pragma("unroll 1") for (int i = 0; i < count; i++) {
      Thread::add(state, terms[i]);
      terms[i] = Thread::template result<0>(state, options, has_unsure);
    }
  }
};

// The running sums of a few float32 are mostly exact in float64. Added to the earlier total, one is then nearly always
// so far from a tie that it can be narrowed as it is. That takes a fifth of the instructions.
template <class Kind> struct Float32Stretch : Stretch<Kind> {
  using Base = Stretch<Kind>;
  using Base::count;
  using Base::terms;
  F64 sum, mass;
  bool is_exact = false;

  KERNEL Float32Stretch(f32* terms, int count, const FoldOptions& options) : Base(terms, count, options) {
    if (options.to_odd || options.initial != 0) return;
    typename Kind::Run run;
    run.start(-0.0);
    _Pragma("unroll 4") for (int i = 0; i < count; i++) run.add(widened(terms[i]));
    sum = run.hi, mass = run.mass, is_exact = any(run.is_exact(mass));
  }

  KERNEL void add_to(typename Kind::State& state) const { is_exact ? Kind::add(state, sum) : Base::add_to(state); }

  KERNEL void scan(typename Kind::State& state, const FoldOptions& options, bool& has_unsure) const {
    if (!is_exact) return Base::scan(state, options, has_unsure);
    // A total above this is off by less than 2^14 + 1 of its own ULPs, and is no subnormal float32.
    const F64 least = mul_add(abs(state.lo) + mass, 0x1p-14, mul_add(state.bound, 0x1p40, 0x1p-125));
    constexpr u32 tie = 1 << 28, doubt = 1 << 15;
    F64 running = -0.0;
    _Pragma("unroll 2") for (int i = 0; i < count; i++) {
      const F64 x = widened(terms[i]);
      running = running + (Kind::Exact::skips_nan ? select(x == x, x, 0) : x);
      const F64 total = state.hi + (state.lo + running);
      const bool is_near_a_tie = (u32(bits(total).raw) + doubt - tie) % (2 * tie) < 2 * doubt;
      if (any(abs(total) > least) && !is_near_a_tie) {
        terms[i] = narrowed(total.raw);
      } else {
        auto precise = state;
        Kind::add(precise, running);
        terms[i] = Base::Thread::template result<0>(precise, options, has_unsure);
      }
    }
    Kind::add(state, sum);
  }
};

// Only sums can be both scanned and unsure.
template <class Kind>
using StretchOf = Either<can_be_unsure<Kind> && is_same<typename Kind::Term, f32>, Float32Stretch<Kind>, Stretch<Kind>>;

}  // namespace fastmath
