// A strip is some vectors side by side, and more of the same at a fixed step from them. A fold's loops read those.
#pragma once
#include <type_traits>

#include "_kernels/folds/bounded.hpp"
#include "states.hpp"

namespace fastmath {

// How many runs are worked on at once, so that none waits for its own last step.
template <class Kind, class = void> constexpr int side_by_side = 4;
template <class Kind> constexpr int side_by_side<Kind, decltype(void(Kind::side_by_side))> = Kind::side_by_side;

// A run that is refused is added again, several times as slowly, so that a sum that cancels needs no exact fold.
// That pays only while refusals are rare.
class Patience {
 public:
  KERNEL explicit Patience(const FoldOptions& options) : rigour_(rigour_of(options)) {}

  KERNEL Rigour rigour() const { return credit_ < 0 && rigour_ == Rigour::usual ? Rigour::lax : rigour_; }
  KERNEL void note(bool was_refused) { credit_ += was_refused && credit_ >= 0 ? -runs_for_a_refusal : 1; }

 private:
  static constexpr int runs_for_a_refusal = 32;
  Rigour rigour_;
  std::ptrdiff_t credit_ = 0;
};

template <class Term> struct Strip {
  const Term* terms;
  std::ptrdiff_t step, count;
  // In bytes from `terms`: what to prefetch first, and how far to go on at each step.
  std::ptrdiff_t ahead, step_ahead;
  std::ptrdiff_t index, index_step, index_step_in_vector;
  Rigour rigour;

  // So far ahead, the first cache would not keep it until it is read.
  template <int Bytes> KERNEL void prefetch_at(std::ptrdiff_t i) const {
    prefetch<Bytes, 2>(terms, ahead + i * step_ahead);
  }

  // Calls `take` with the address of each step's terms, which fill this many vectors.
  template <int Vectors, class Take> KERNEL void visit(Take take) const {
    std::ptrdiff_t i = 0;
    do {
      prefetch_at<Vectors * sizeof(Lanes<Term>)>(i), take(terms + i * step);
    } while (++i < count);
  }

  // Tells the state of the vector k where its terms lie.
  template <class Kind> KERNEL void place(typename Kind::State& state, int k) const {
    using L = FoldLanes<Kind>;
    Kind::place(state, (L::lane_numbers() + k * L::width) * index_step_in_vector + index, index_step);
  }
};

// Calls `function` with a constant that tells whether the multipliers should take a share of its additions.
template <class Function> KERNEL void with_adders(Function function) {
  if (has_spare_multipliers()) function(std::true_type());
  else function(std::false_type());
}

// A kind may have a quicker way with a whole strip than its `Run`. `fold` gives the state of each of N vectors, or one
// state if it `Merges` them. It returns false if it cannot.
template <class Kind> struct WholeStrips { static constexpr bool exists = false; };

#if defined(FASTMATH_VECTOR_BYTES)
template <class T, bool SkipsNan> struct Total;

template <bool Shares, class V> KERNEL V added(V a, V b) { return Shares ? by_multiplier(a, b) : a + b; }

// `hi` outweighs x, so three additions find what their sum lost, and not six.
template <bool Shares> KERNEL void add_to_biased(F64& hi, F64& lo, F64 x) {
  const F64 sum = hi + x;
  lo = added<Shares>(lo, x - added<Shares>(sum, -hi)), hi = sum;
}

// What additions of such terms lose is subnormal, and an Intel CPU takes a hundred times as long to find that.
KERNEL bool are_tiny(F64 sizes, f64 limit = 0x1p-970) { return all(sizes < limit) && any(sizes != 0); }

// So they are not added at all, but bounded. Unless other terms outweigh them, the exact fold then has the sum to make.
template <class Run, class State> KERNEL bool finish_tiny(const Run& run, State& found, Rigour rigour) {
  if (rigour == Rigour::strict || !are_tiny(run.mass)) return false;
  return found = {run, -0.0, 0, 0x1p-969, 0}, true;
}

// Calls `take(shares, x)` for the two vectors at each step. The hardware fetches too little into the first cache:
// nothing at all of the strip beside this one. But that cache has room for few lines with one offset.
template <class T, class Take> KERNEL void visit_pairs(const Strip<T>& strip, Take take) {
  constexpr int bytes = 2 * sizeof(Lanes<T>);
  const std::ptrdiff_t step = strip.step * sizeof(T), near = step == bytes ? 1024 : step % 2048 ? bytes + 60 : 0;
  with_adders([&](auto shares) __attribute__((always_inline)) {
    strip.template visit<2>([&](const T* x) __attribute__((always_inline)) {
      prefetch<bytes>(x, near), take(shares, x);
    });
  });
}

// What a sum's run needs to know of its terms, in vectors of their own type.
template <class T, bool SkipsNan> struct Survey {
  using V = Lanes<T>;
  V mass = 0, count = 0;
  Lanes<Unsigned<T>> bottom = ~Unsigned<T>(0);

  static KERNEL V without_nan(V x) { return SkipsNan ? select(x == x, x, 0) : x; }

  template <bool Shares> KERNEL V add(V term) {
    const V x = without_nan(term);
    if constexpr (SkipsNan) count = select(term == term, count + 1, count);
    mass = added<Shares>(mass, abs(x)), bottom = roughly_less(bottom, bits(abs(x)) - 1);
    return x;
  }

  // Whether a run of these terms is exact, on a bias of four times the mass if they are float64. Its sum then fits T.
  KERNEL Mask<T> is_narrow() const {
    const V least = min(from_bits(bottom & Format<T>::infinity), V(by_precision<T>(0x1p96f, 0x1p950)));
    return mass < least * by_precision<T>(0x1.fcp29f, 0x1p44);
  }

  // `wide` gives some of a vector's lanes as float64.
  template <class Wide> KERNEL typename Total<T, SkipsNan>::Run run(F64 hi, F64 lo, Wide wide) const {
    Counted<SkipsNan> counted;
    if constexpr (SkipsNan) counted.count = wide(count);
    return {counted, hi, lo, wide(mass), bits(wide(from_bits(bottom & Format<T>::infinity)))};
  }
};

// float32 is surveyed before it is widened, twice as many terms at once.
template <bool SkipsNan> struct WholeStrips<Total<f32, SkipsNan>> {
  static constexpr bool exists = true;
  using Kind = Total<f32, SkipsNan>;

  struct Sums : Survey<f32, SkipsNan> {
    F64 first = -0.0, second = -0.0;

    template <bool Shares> KERNEL void add(const f32* from) {
      const Widened x(Survey<f32, SkipsNan>::template add<Shares>(Memory<F32>::load(from)));
      first = first + (SkipsNan ? x[0] : FoldLanes<Kind>::load(from));
      second = second + (SkipsNan ? x[1] : FoldLanes<Kind>::load(from + F64::width));
    }

    template <int Half> KERNEL auto half() const {
      return this->run(Half ? second : first, 0, [](F32 x) { return Widened(x)[Half]; });
    }
  };

  template <bool Merges> static KERNEL bool fold(typename Kind::State* found, const Strip<f32>& strip) {
    Sums a, b;
    visit_pairs(strip, [&](auto shares, const f32* x) __attribute__((always_inline)) {
      a.template add<shares>(x), b.template add<shares>(x + F32::width);
    });
    const auto finish = [&](const typename Kind::Run& run, int k) __attribute__((always_inline)) {
      return run.finish_within(found[k], run.mass * 1.001, strip.rigour);  // the mass was rounded in float32
    };
    if constexpr (!Merges) {
      return finish(a.template half<0>(), 0) && finish(a.template half<1>(), 1) && finish(b.template half<0>(), 2) &&
             finish(b.template half<1>(), 3);
    }
    a.mass = a.mass + b.mass, a.count = a.count + b.count, a.bottom = min(a.bottom, b.bottom);
    auto run = a.template half<0>();
    const auto other = a.template half<1>();
    if constexpr (SkipsNan) run.count = run.count + other.count;
    run.hi = (a.first + a.second) + (b.first + b.second), run.mass = run.mass + other.mass;
    run.bottom = roughly_less(run.bottom, other.bottom);
    return finish(run, 0);
  }
};

// float64 is added to a bias that outweighs all the terms. The bias is guessed from the first terms, and the strip is
// added again if the guess was too small.
template <bool SkipsNan> struct WholeStrips<Total<f64, SkipsNan>> {
  static constexpr bool exists = true;
  using Kind = Total<f64, SkipsNan>;

  struct Sums : Survey<f64, SkipsNan> {
    F64 bias, hi, lo = 0;

    KERNEL explicit Sums(F64 bias) : bias(bias), hi(select(bias == 0, -0.0, bias)) {}
    KERNEL Mask<f64> is_outweighed() const { return bias < 4 * this->mass; }

    template <bool Shares> KERNEL void add(const f64* from) {
      add_to_biased<Shares>(hi, lo, Survey<f64, SkipsNan>::template add<Shares>(Memory<F64>::load(from)));
    }

    KERNEL bool finish(typename Kind::State& found, Rigour rigour) const {
      const auto run = this->run(select(bias == 0, hi, hi - bias), lo, [](F64 x) { return x; });
      return run.finish_within(found, bias + bias, rigour);
    }
  };

  static OUT_OF_LINE bool fold_tiny(typename Kind::State* found, Strip<f64> strip, bool merges) {
    Survey<f64, SkipsNan> a, b;
    strip.template visit<2>([&](const f64* x) {
      a.template add<false>(Memory<F64>::load(x)), b.template add<false>(Memory<F64>::load(x + F64::width));
    });
    a.mass = b.mass = a.mass + b.mass;
    if (merges) a.count = a.count + b.count;
    const auto finish = [&](const Survey<f64, SkipsNan>& survey, int k) {
      return finish_tiny(survey.run(0, 0, [](F64 x) { return x; }), found[k], strip.rigour);
    };
    return finish(a, 0) && (merges || finish(b, 1));
  }

  template <bool Merges> static KERNEL bool fold(typename Kind::State* found, const Strip<f64>& strip) {
    const auto first_sizes = [&](const f64* x) __attribute__((always_inline)) {
      const auto size_at = [&](std::ptrdiff_t i) {
        return abs(Sums::without_nan(Memory<F64>::load(x + std::min(i, strip.count - 1) * strip.step)));
      };
      return size_at(0) + size_at(1) + size_at(2);
    };
    const F64 of_a = first_sizes(strip.terms), of_b = first_sizes(strip.terms + F64::width);
    if (are_tiny(of_a + of_b, 0x1p-980) && fold_tiny(found, strip, Merges)) return true;
    if (strip.rigour == Rigour::lax) return false;  // the terms then span too much for a guess
    Sums a(of_a * 0x1p14), b(of_b * 0x1p14);
    while (true) {
      visit_pairs(strip, [&](auto shares, const f64* x) __attribute__((always_inline)) {
        a.template add<shares>(x), b.template add<shares>(x + F64::width);
      });
      if (!any(a.is_outweighed() | b.is_outweighed())) break;
      a = Sums(4 * a.mass), b = Sums(4 * b.mass);
    }
    if constexpr (!Merges) return a.finish(found[0], strip.rigour) && b.finish(found[1], strip.rigour);
    typename Kind::State first, second;
    if (!a.finish(first, strip.rigour) || !b.finish(second, strip.rigour)) return false;
    return Kind::merge(first, second), *found = first, true;
  }
};
#endif

}  // namespace fastmath
