// Memory for large arrays. Fresh pages cost more to fault in than most functions cost to compute, so freed ones are
// kept for later arrays, but only in room that the process has needed before.
#pragma once
#include <cstddef>

namespace fastmath::buffers {

constexpr std::size_t smallest = 256 << 10;

// The four functions of a NumPy allocator.
void* allocate(void*, std::size_t size) noexcept;
void* allocate_zeroed(void*, std::size_t count, std::size_t element_size) noexcept;
void* reallocate(void*, void* data, std::size_t size) noexcept;
void release(void*, void* data, std::size_t size) noexcept;

// For an array of which much may never be written, as with `np.empty`.
void* allocate_sparse(std::size_t size) noexcept;

// Whether these functions allocated it, and it has not been released.
bool owns(void* data) noexcept;

// False if it has been turned off, or if idle pages could make another allocation fail.
bool is_on() noexcept;

// glibc keeps up to twice the largest mapped block that it has freed, and gives back the rest of its heap's end. It
// never sees the pool's blocks, so it would fault the smaller arrays' pages in again and again. This frees one.
void show_heap_a_large_block() noexcept;

// Gives back every idle page, and ends the thread that watches them.
void free_idle() noexcept;

void set_limit(std::size_t bytes) noexcept;
void use_huge_pages(bool) noexcept;
std::size_t limit() noexcept;
std::size_t idle_bytes() noexcept;

}  // namespace fastmath::buffers
