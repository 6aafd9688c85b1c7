// How GPU threads work together. Compiled for a CPU, as the tests do, a block is one thread and they take turns.
#pragma once
#include "../lanes/types.hpp"

namespace fastmath {

constexpr i32 words_in_block = 4096;  // of the memory that a block's threads share

#if defined(__CUDACC__)
#define IN_BLOCK __shared__
KERNEL i32 place_in_block() { return threadIdx.x; }
KERNEL i32 block_size() { return blockDim.x; }
KERNEL void wait_for_block() { __syncthreads(); }
template <class T> KERNEL T fetch_and_add(T* total, T term) { return atomicAdd(total, term); }
#else
#define IN_BLOCK
KERNEL i32 place_in_block() { return 0; }
KERNEL i32 block_size() { return 1; }
KERNEL void wait_for_block() {}

template <class T> KERNEL T fetch_and_add(T* total, T term) {
  const T before = *total;
  *total = before + term;
  return before;
}
#endif

}  // namespace fastmath
