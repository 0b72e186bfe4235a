// Giving up and taking the GIL, in ways that are safe while the interpreter exits.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace bridge {

// Python ends a thread that asks for the GIL of an exiting interpreter by unwinding its stack,
// which aborts the process at the first noexcept frame. This function blocks such a thread until
// the process ends instead, as Python 3.14 does. `call` calls a function of Python's C API.
template <class Call>
auto or_wait_for_exit(const Call& call) {
  struct Trap {
    bool is_set = true;
    ~Trap() {
      while (is_set) pause();
    }
  } trap;
  const auto result = call();
  trap.is_set = false;
  return result;
}

// Runs `call` with the GIL released, if this thread holds it. `call` must not throw.
template <class Call>
auto without_gil(const Call& call) {
  PyThreadState* python = Py_IsInitialized() && PyGILState_Check() ? PyEval_SaveThread() : nullptr;
  const auto result = call();
  if (python) or_wait_for_exit([&] { return PyEval_RestoreThread(python), true; });
  return result;
}

class HeldGil {
 public:
  HeldGil() : state_(or_wait_for_exit(PyGILState_Ensure)) {}
  HeldGil(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

}  // namespace bridge
