// Checks the histograms' loops against the standard library, on a CPU that Python does not run on.
// Prints each fault, and then how many checks it made.
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

#include "_backends/simd/calibration.hpp"
#include "_backends/simd/tallies.hpp"
#include "_kernels/folds/extremes.hpp"

using namespace fastmath;

static int checks = 0;

static void check(bool holds, const char* what, int element_size, int example) {
  checks++;
  if (!holds) std::printf("%s, with %d-byte elements, in example %d\n", what, element_size, example);
}

// Every float from 1 to 2, which is every fraction and a change of exponent.
static void check_rough_log2() {
  bool rises = true, is_close = true;
  f32 last = -2, x[F32::width], y[F32::width];
  for (u32 word = bit_cast<u32>(1.0f); word <= bit_cast<u32>(2.0f); word += F32::width) {
    for (int i = 0; i < F32::width; i++) x[i] = bit_cast<f32>(word + i);
    Memory<F32>::store(y, rough_log2(Memory<F32>::load(x)));
    for (int i = 0; i < F32::width; last = y[i++]) rises &= y[i] >= last;
    if (word % 1024 == 0) is_close &= std::fabs(y[0] - std::log2(f64(x[0]))) < 2.5e-6;
  }
  check(rises, "rough_log2 falls", 4, 0);
  check(is_close, "rough_log2 is too rough", 4, 0);
}

template <class T> static void check_counts(int example, const std::vector<T>& thresholds) {
  std::vector<T> values;
  for (T threshold : thresholds) values.insert(values.end(), {threshold, just_below(threshold, false), threshold / 3});
  for (T extreme : {std::numeric_limits<T>::max(), std::numeric_limits<T>::lowest(), T(0)}) values.push_back(extreme);
  values.insert(values.end(), 300, thresholds[7]);
  std::vector<i64> expected(thresholds.size() + 2);
  for (T x : values) expected[std::upper_bound(thresholds.begin(), thresholds.end(), x) - thresholds.begin()]++;
  if constexpr (std::is_floating_point_v<T>) values.push_back(NAN), expected[0]++;

  std::vector<T> parameters(64 / sizeof(T));
  parameters.insert(parameters.end(), thresholds.begin(), thresholds.end());
  calibrate<T>(parameters.data(), thresholds.data(), thresholds.size(), f64(thresholds[0]), f64(thresholds.back()), 0);
  std::vector<i64> counts(expected.size());
  const States table = {reinterpret_cast<char*>(counts.data()), 1, 8 * long(counts.size()), parameters.data()};
  count_values<T>(table, {{reinterpret_cast<const char*>(values.data())}, nullptr, 1, long(values.size())});
  check(counts == expected, "wrong counts", sizeof(T), example);
}

template <class T> static void check_counts() {
  std::vector<T> linear, geometric, uneven;
  for (int i = 0; i < 200; i++) {
    linear.push_back(T(1000 + 7.3 * i));
    geometric.push_back(T(1000 * std::pow(1.17, i)));
    uneven.push_back(T(i / 3 * (i / 3) * 1e9));
  }
  check_counts(0, linear), check_counts(1, geometric), check_counts(2, uneven);
}

template <class T> static void check_ranges() {
  std::mt19937_64 random;
  for (int count = 1; count < 300; count += 7) {
    std::vector<T> values(count);
    for (T& x : values) x = T(i64(random()));
    T range[2], state[2 * (1 + widest_fold)], ends[2][widest_fold];
    const auto find_range = [&] {
      constexpr Fold loops = FoldLoops<Minmax<T>>::template fold<false>();
      const FoldOptions options = {};
      const States states = {reinterpret_cast<char*>(state), 1, 0, &options};
      char* const results[] = {reinterpret_cast<char*>(ends[0]), reinterpret_cast<char*>(ends[1])};
      loops.start(states);
      loops.across(states, {{reinterpret_cast<const char*>(values.data())}, nullptr, 1, count, count});
      loops.finish(states, results);
      range[0] = ends[0][0], range[1] = ends[1][0];
    };
    find_range();
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    check(range[0] == *low && range[1] == *high, "wrong range", sizeof(T), count);
    if constexpr (is_float<T>) {
      values[random() % count] = NAN;
      find_range();
      check(std::isnan(range[0]) && std::isnan(range[1]), "NaN is lost", sizeof(T), count);
    }
  }
}

int main() {
  check_rough_log2();
  check_counts<f32>(), check_counts<f64>(), check_counts<long double>(), check_counts<i64>(), check_counts<u64>();
  check_ranges<f32>(), check_ranges<f64>(), check_ranges<i8>(), check_ranges<u16>(), check_ranges<u64>();
  std::printf("%d checks\n", checks);
}
