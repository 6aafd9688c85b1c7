// A thread's working memory, which it keeps between calls.
#pragma once
#include <cstdlib>
#include <utility>

namespace fastmath {

// The block is taken out while in use, because a signal handler may call back in on the same thread.
class Scratch {
 public:
  explicit Scratch(std::size_t size) {
    block_.swap(kept());
    if (block_.size >= size) return;
    Block larger;
    if (posix_memalign(&larger.data, 64, size) == 0) larger.size = size;
    block_.swap(larger);
  }

  ~Scratch() { block_.swap(kept()); }

  // Null if there was no memory.
  char* data() const { return static_cast<char*>(block_.data); }

 private:
  struct Block {
    void* data = nullptr;
    std::size_t size = 0;

    Block() = default;
    Block(const Block&) = delete;
    ~Block() { std::free(data); }

    void swap(Block& other) {
      std::swap(data, other.data);
      std::swap(size, other.size);
    }
  };

  Block block_;

  static Block& kept() {
    static thread_local Block block;
    return block;
  }
};

}  // namespace fastmath
