// Several callers at once on the executor, its threads and its buffers. tools/build/sanitize.py runs this under TSan.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#include "_executor/buffers.hpp"
#include "_executor/executor.hpp"
#include "_executor/pool.hpp"

using namespace fastmath;
using std::ptrdiff_t;

namespace {

constexpr int callers = 3, invalid = 8;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::_Exit(1);
}

int double_each(const Tile* tile) {
  const auto* x = reinterpret_cast<const long*>(tile->inputs[0]);
  int errors = 0;
  for (ptrdiff_t i = 0; i < tile->count; i++) {
    errors |= x[i] < 0 ? invalid : 0;
    reinterpret_cast<long*>(tile->output)[i] = 2 * x[i];
  }
  return errors;
}

int add_up(const Tile* tile) {
  const auto* x = reinterpret_cast<const long*>(tile->inputs[0]);
  *reinterpret_cast<long*>(tile->output) += std::accumulate(x, x + tile->count, 0L);
  return 0;
}

// Doubles, and then doubles again or sums. Its cost makes a few tiles worth several threads.
Program two_steps(bool reduces) {
  Program program;
  program.input_count = 1;
  program.values = {{8, 8, 0}, {8, 8, 1}, {8, 8, 2}};
  program.steps = {{double_each, nullptr, {0}, 1, false}, {reduces ? add_up : double_each, nullptr, {1}, 1, false}};
  if (!reduces) program.outputs = {2};
  program.slot_count = 3;
  program.cost = 1000;
  return program;
}

void one_round(int round) {
  const ptrdiff_t count = 3000 + round % 11 * 500, strides[] = {16, 8};
  std::vector<long> x(2 * count, round), sums(5);
  x[2 * (round % count)] = -1;
  auto* const out = static_cast<long*>(buffers::allocate(nullptr, buffers::smallest));
  char* const data[] = {reinterpret_cast<char*>(x.data()), reinterpret_cast<char*>(out)};
  Operands operands{1, &count, data, strides};
  const Controls controls{2 + round % 3};

  require(execute(two_steps(false), operands, controls) == invalid, "the errors");
  for (ptrdiff_t i = 0; i < count; i++) require(out[i] == 4 * x[2 * i], "an element");
  buffers::release(nullptr, out, 0);

  operands.states = reinterpret_cast<char*>(sums.data());
  operands.state_size = sizeof(long);
  operands.state_count = ptrdiff_t(sums.size());
  execute(two_steps(true), operands, controls);
  require(std::accumulate(sums.begin(), sums.end(), 0L) == 2 * (round * (count - 1) - 1), "the sum");
}

void interrupt_an_endless_call() {
  const ptrdiff_t count = ptrdiff_t(1) << 50, stride = 0;
  long one = 1, sums[4] = {};
  char* const data = reinterpret_cast<char*>(&one);
  const Operands operands{1, &count, &data, &stride, false, reinterpret_cast<char*>(sums), sizeof(long), 4};
  require(execute(two_steps(true), operands, Controls{3, [] { return true; }}) == was_interrupted, "the interruption");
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
        if (round % 23 == caller) buffers::set_limit(round % 4 * 2 * buffers::smallest);
      }
      interrupt_an_endless_call();
    });
  }
  for (std::thread& thread : threads) thread.join();
  stop_idle_threads();
}
