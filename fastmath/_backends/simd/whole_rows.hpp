// Sums along rows of up to a few hundred terms. Merging the states of a row's lanes would take as long as finding them.
#pragma once
#include "strips.hpp"

namespace fastmath {

// A kind may have a quicker way with several whole rows than a state in each lane of each. `fold` gives the state of
// each row in a lane of its own, or returns false.
template <class Kind> struct WholeRows { static constexpr bool exists = false; };

#if defined(FASTMATH_VECTOR_BYTES)
// All of a row is one run, so plain additions join its lanes.
template <class T, bool SkipsNan> struct WholeRows<Total<T, SkipsNan>> {
  static constexpr bool exists = true;
  using Kind = Total<T, SkipsNan>;
  using Count = std::ptrdiff_t;
  using V = Lanes<T>;
  static constexpr int width = F64::width;

  // Shorter rows are quicker as columns. The bounds below hold for no longer ones.
  static KERNEL bool suits(Count length) { return 32 < length && length <= longest_run * V::width; }

  static OUT_OF_LINE bool fold(typename Kind::State& found, const T* x, Count step, int count, Count length,
                               Rigour rigour) {
    Group rows = {{}, length};
    UNROLLED for (int k = 0; k < width; k++) rows.starts[k] = x + std::min(k, count - 1) * step;
    Survey<T, SkipsNan> surveys[width];
    F64 hi[width], lo[width];
    UNROLLED for (int k = 0; k < width; k++) hi[k] = -0.0;
    rows.template visit<is_same<T, f32> ? 1 : 2>([&](int k, V term) __attribute__((always_inline)) {
      [[maybe_unused]] const V number = surveys[k].template add<false>(term);
      if constexpr (is_same<T, f32>) hi[k] = hi[k] + (Widened(number)[0] + Widened(number)[1]);
    });

    typename Kind::Run run;
    if constexpr (SkipsNan) {
      run.count = of_each_row([&](int k) { return surveys[k].count; }, plus) - f64(rows.padding());
    }
    run.mass = of_each_row([&](int k) { return surveys[k].mass; }, plus);
    run.bottom = bits(of_each_row([&](int k) { return from_bits(surveys[k].bottom & Format<T>::infinity); }, least));
    if constexpr (is_same<T, f32>) {
      run.hi = of_each_row([&](int k) { return hi[k]; }, plus), run.lo = 0;
      return run.finish_within(found, run.mass * 1.001, rigour);  // the mass was rounded in float32
    } else {
      if (finish_tiny(run, found, rigour)) return true;
      // The terms are added to a bias, as in a strip. Every lane of a row has the same, so their sums add up exactly.
      const F64 bias = 4 * run.mass;
      f64 starts[width];
      Memory<F64>::store(starts, select(bias == 0, -0.0, bias));
      UNROLLED for (int k = 0; k < width; k++) hi[k] = starts[k], lo[k] = 0;
      with_adders([&](auto shares) __attribute__((always_inline)) {
        rows.template visit<1>([&](int k, F64 term) __attribute__((always_inline)) {
          add_to_biased<decltype(shares)::value>(hi[k], lo[k], Survey<T, SkipsNan>::without_nan(term));
        });
      });
      run.hi = of_each_row([&](int k) { return hi[k] - abs(F64(starts[k])); }, plus);
      run.lo = of_each_row([&](int k) { return lo[k]; }, plus);
      return run.finish_within(found, 8 * bias, rigour);  // `lo` has up to eight times a run's terms
    }
  }

 private:
  struct Group {
    const T* starts[width];
    Count length;

    KERNEL Count padding() const { return -length & (V::width - 1); }

    // Calls `take(k, terms)` for each vector of the row k. The last is padded with -0, which changes no sum.
    // Meanwhile the next rows are fetched into the first cache, or later ones into the second.
    template <int Cache, class Take> KERNEL void visit(Take take) const {
      const Count ahead = (starts[1] - starts[0]) * width * Count(sizeof(T)) + (Cache - 1) * 2 * prefetch_distance;
      for (Count i = 0; i + V::width <= length; i += V::width) {
        UNROLLED for (int k = 0; k < width; k++) {
          prefetch<1, Cache>(starts[k] + i, ahead), take(k, Memory<V>::load(starts[k] + i));
        }
      }
      if (!padding()) return;
      const auto is_new = FoldLanes<Shape>::lanes_between(padding(), V::width);
      UNROLLED for (int k = 0; k < width; k++) {
        take(k, select(is_new, Memory<V>::load(starts[k] + length - V::width), T(-0.0)));
      }
    }
  };

  struct Shape { using Term = T; using Operand = T; using State = V; };
  static constexpr auto plus = [](auto a, auto b) __attribute__((always_inline)) { return a + b; };
  static constexpr auto least = [](auto a, auto b) __attribute__((always_inline)) { return min(a, b); };

  // The lane k combines all the lanes of `of(k)`.
  template <class Of, class Combine> static KERNEL F64 of_each_row(Of of, Combine combine) {
    using Each = decltype(of(0));
    const auto halved = [&](Each a, Each b) __attribute__((always_inline)) {
      return combine(Each::of(every_other<0>(a.raw, b.raw)), Each::of(every_other<1>(a.raw, b.raw)));
    };
    Each x[width];
    UNROLLED for (int k = 0; k < width; k++) x[k] = of(k);
    UNROLLED for (int left = width / 2; left > 0; left /= 2) {
      UNROLLED for (int k = 0; k < left; k++) x[k] = halved(x[2 * k], x[2 * k + 1]);
    }
    if constexpr (is_same<Each, F64>) return x[0];
    else return Widened(halved(x[0], x[0]))[0];
  }
};
#endif

}  // namespace fastmath
