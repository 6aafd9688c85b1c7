// Several callers at once on the executor, its threads and its buffers. tools/build/sanitize.py runs this under TSan.
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "_backends/simd/folds.hpp"
#include "_runtime/buffers.hpp"
#include "_runtime/folding.hpp"
#include "_runtime/pool.hpp"
#include "_kernels/folds/sums.hpp"

using namespace fastmath;
using std::ptrdiff_t;

namespace {

constexpr int callers = 3, invalid_bit = 8;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::_Exit(1);
}

int double_each(const Tile* tile) {
  const auto* x = reinterpret_cast<const long*>(tile->inputs[0]);
  int errors = 0;
  for (ptrdiff_t i = 0; i < tile->count; i++) {
    errors |= x[i] < 0 ? invalid_bit : 0;
    reinterpret_cast<long*>(tile->outputs[0])[i] = 2 * x[i];
  }
  return errors;
}

// Doubles, once or twice. Its cost makes a few tiles worth several threads.
Program doubling(int times) {
  Program program;
  program.input_count = 1;
  program.values = {{8, 8, 0}};
  for (int i = 0; i < times; i++) {
    program.values.push_back({8, 8, i + 1});
    program.steps.push_back({double_each, nullptr, {i}, 1, false, 1, -1, i + 1, i});
  }
  program.outputs = {times};
  program.slot_count = times + 1;
  program.cost = 1000;
  return program;
}

int sum_of_doubles(long* x, ptrdiff_t count, ptrdiff_t stride, long& sum, const Controls& controls) {
  static constexpr Fold loops = FoldLoops<Sum<i64>>::fold<false>();
  char* const data[] = {reinterpret_cast<char*>(x), reinterpret_cast<char*>(&sum)};
  const ptrdiff_t strides[] = {stride, 0};
  return fold(doubling(1), {&loops, false, 1, 1, {1}, {8}, {}}, {1, &count, data, strides}, controls);
}

void one_round(int round) {
  const ptrdiff_t count = 3000 + round % 11 * 500, strides[] = {16, 8};
  std::vector<long> x(2 * count, round);
  x[2 * (round % count)] = -1;
  auto* const out = static_cast<long*>(buffers::allocate(nullptr, (1 + round % 7 * 4) * buffers::smallest));
  char* const data[] = {reinterpret_cast<char*>(x.data()), reinterpret_cast<char*>(out)};
  Operands operands{1, &count, data, strides};
  const Controls controls{2 + round % 3};

  require(execute(doubling(2), operands, controls) == invalid_bit, "the errors");
  for (ptrdiff_t i = 0; i < count; i++) require(out[i] == 4 * x[2 * i], "an element");
  buffers::release(nullptr, out, 0);

  std::vector<long> terms(8 * count, round);
  long sum = 0;
  sum_of_doubles(terms.data(), 8 * count, 8, sum, controls);
  require(sum == 16 * count * round, "the sum");
}

void interrupt_an_endless_call() {
  long one = 1, sum = 0;
  const Controls controls{3, [] { return true; }};
  require(sum_of_doubles(&one, ptrdiff_t(1) << 50, 0, sum, controls) == was_interrupted, "the interruption");
}

}  // namespace

int main(int argument_count, char** arguments) {
  require(argument_count == 2, "the one argument is the number of rounds");
  const int rounds = std::atoi(arguments[1]);
  std::vector<std::thread> threads;
  for (int caller = 0; caller < callers; caller++) {
    // The last goes on alone, so that it always has the pool.
    threads.emplace_back([=] {
      for (int round = 0; round < (caller == callers - 1 ? 2 * rounds : rounds); round++) {
        one_round(round);
        if (round % 37 == caller) stop_idle_threads();
        if (round % 23 == caller) buffers::set_limit(round % 4 * 32 * buffers::smallest);
        if (round % 41 == caller) buffers::free_idle();
      }
      interrupt_an_endless_call();
    });
  }
  for (std::thread& thread : threads) thread.join();
  stop_idle_threads();
  buffers::free_idle();
}
