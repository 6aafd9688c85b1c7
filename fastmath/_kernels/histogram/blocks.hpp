// How GPU threads work together. Compiled for a CPU, as the tests do, a block is one thread and they take turns.
#pragma once
#include "../lanes/types.hpp"

namespace fastmath {

#if defined(__CUDACC__)
#define IN_BLOCK __shared__
KERNEL i32 place_in_block() { return threadIdx.x; }
KERNEL i32 block_size() { return blockDim.x; }
KERNEL void wait_for_block() { __syncthreads(); }
template <class T> KERNEL T fetch_and_add(T* total, T term) { return atomicAdd(total, term); }

// Most threads have nothing greater, and a read is far cheaper than an atomic operation.
KERNEL void raise_to(u64* greatest, u64 x) {
  if (x > *static_cast<volatile u64*>(greatest)) atomicMax(greatest, x);
}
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

KERNEL void raise_to(u64* greatest, u64 x) {
  if (x > *greatest) *greatest = x;
}
#endif

}  // namespace fastmath
