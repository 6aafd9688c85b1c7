// Sums and extremes, one element at a time. A fold keeps a total, and what rounding has lost from it.
#pragma once
#include "kernel.hpp"

namespace fastmath {

// On a GPU, only the lane primitives keep float32 subnormals.
#if defined(__CUDACC__)
template <class T> KERNEL bool is_below(T a, T b) { return native::less<T>(a, b); }
template <class T> KERNEL bool is_unordered(T x) { return !native::equal<T>(x, x); }
KERNEL f64 widened(f32 x) { return Widened(F32(x))[0].raw; }
KERNEL f32 narrowed(f64 x) { return native::narrow(&x); }
#else
template <class T> KERNEL bool is_below(T a, T b) { return a < b; }
template <class T> KERNEL bool is_unordered(T x) { return x != x; }
KERNEL f64 widened(f32 x) { return x; }
KERNEL f32 narrowed(f64 x) { return f32(x); }
#endif

// float32 is added in float64, float64 with compensation, and integers wrap.
template <class T> struct SumOf {
  using Element = T;
  using Total = Either<is_float<T>, f64, u64>;
  static constexpr bool has_errors = is_float<T>;

  static KERNEL Total start() { return 0; }

  static KERNEL Total term(T x) {
    if constexpr (is_same<T, f32>) return widened(x);
    else return x;
  }

  static KERNEL void add(Total& total, Total& lost, Total x) {
    const Total sum = total + x;
    if constexpr (is_same<T, f64>) {
      // Beside an infinity, what was lost would be NaN, and would raise a false error.
      const u64 finite = -u64((bit_cast<u64>(sum) & Format<f64>::infinity) != Format<f64>::infinity);
      const auto kept = [finite](f64 value) { return bit_cast<f64>(bit_cast<u64>(value) & finite); };
      const f64 from_x = kept(sum) - kept(total);
      lost += (kept(total) - (kept(sum) - from_x)) + (kept(x) - from_x);
    }
    total = sum;
  }

  static KERNEL T finish(Total total, Total lost, f64 divisor) {
    if constexpr (is_same<T, f32>) return narrowed(total / divisor);
    else if constexpr (is_same<T, f64>) return (is_unordered(lost) ? total : total + lost) / divisor;
    else return total;
  }
};

// NaN propagates.
template <class T, bool Least> struct ExtremeOf {
  using Element = T;
  using Total = T;
  static constexpr bool has_errors = false;

  static KERNEL T start() {
    if constexpr (is_float<T>) return bit_cast<T>(Format<T>::infinity | (Least ? 0 : Format<T>::sign));
    else return T((u64(is_signed<T>) << 63) - Least);
  }

  static KERNEL T term(T x) { return x; }

  static KERNEL void add(T& total, T&, T x) {
    const bool wins = Least ? is_below(x, total) : is_below(total, x), is_nan = is_unordered(x);
    total = wins | is_nan ? x : total;
  }

  static KERNEL T finish(T total, T, f64) { return total; }
};

template <class T> using MinOf = ExtremeOf<T, true>;
template <class T> using MaxOf = ExtremeOf<T, false>;

}  // namespace fastmath
