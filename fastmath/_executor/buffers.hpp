// Memory for large results. Fresh pages cost more to fault in than most functions cost to compute,
// so freed buffers are kept, up to a limit, for the next result of their size.
#pragma once
#include <cstddef>

namespace fastmath::buffers {

constexpr std::size_t smallest = 256 << 10;

// The four functions of a NumPy allocator.
void* allocate(void*, std::size_t size) noexcept;
void* allocate_zeroed(void*, std::size_t count, std::size_t element_size) noexcept;
void* reallocate(void*, void* data, std::size_t size) noexcept;
void release(void*, void* data, std::size_t size) noexcept;

// Whether these functions allocated it, and it has not been released.
bool owns(void* data) noexcept;

// Returns whether any buffer lay idle, and so whether an allocation that failed is worth trying again.
bool free_idle() noexcept;

void set_limit(std::size_t bytes) noexcept;
void use_huge_pages(bool) noexcept;
std::size_t limit() noexcept;
std::size_t idle_bytes() noexcept;

}  // namespace fastmath::buffers
