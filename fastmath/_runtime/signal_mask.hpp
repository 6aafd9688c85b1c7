// Leaves signals to the program's own threads.
#pragma once
#include <pthread.h>
#include <signal.h>

#include <initializer_list>

namespace fastmath {

// A thread that starts while this lives inherits a mask that blocks every signal but its own faults.
class SignalMask {
 public:
  SignalMask() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }

  SignalMask(const SignalMask&) = delete;
  ~SignalMask() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_;
};

}  // namespace fastmath
