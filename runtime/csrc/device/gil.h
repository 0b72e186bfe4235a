#pragma once

#include <Python.h>

namespace bridge {

// For a call that may wait for another thread, which may need the GIL. It must not throw.
template <class Call>
auto without_gil(const Call& call) {
  // No destructor takes the GIL back: at exit that ends a daemon thread, by unwinding its stack.
  PyThreadState* python = Py_IsInitialized() && PyGILState_Check() ? PyEval_SaveThread() : nullptr;
  const auto result = call();
  if (python) PyEval_RestoreThread(python);
  return result;
}

}  // namespace bridge
