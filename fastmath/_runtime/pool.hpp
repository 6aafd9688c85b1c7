// The thread pool. It is our own because OpenMP hangs after fork and clashes with other libraries' copies.
#pragma once

namespace fastmath {

constexpr int max_threads = 1024;

// Calls work(argument, true) on this thread and work(argument, false) on up to threads - 1 others,
// and returns when all that began have ended. While the pool serves another caller, no other joins.
// Brief work is not worth waking threads for, unless it follows closely on other work.
void run_in_parallel(int threads, void (*work)(void* argument, bool is_caller), void* argument,
                     bool is_brief = false) noexcept;

// Brief work in `count` parts, on as many threads. Where it can, a thread takes the part that it took the last time,
// whose memory is in its cache.
void run_parts(int count, void (*work)(void* argument, int part, int count), void* argument) noexcept;

// Ends the pool's threads, unless it is serving a caller. The next call that needs them starts new ones.
// Never call this from a pthread_atfork handler: a thread that has used MKL needs a lock to end, and the
// handler of MKL's OpenMP holds it by then.
void stop_idle_threads() noexcept;

// The process's limit: the one that was set, or else the CPUs that it may use.
int thread_limit() noexcept;
bool is_held_to_one_thread() noexcept;        // by a limit that was set
void set_thread_limit(int threads) noexcept;  // 0 for none
void set_cpu_quota(int cpus) noexcept;        // 0 for none

}  // namespace fastmath
