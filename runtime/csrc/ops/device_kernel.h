// Serving an operator with a C function of the driver's. See _driver/linking.py.
#pragma once

#include <torch/csrc/utils/pybind.h>

#include <bitset>

#include "driver.h"

namespace bridge {

struct Call;

struct DeviceKernel {
  // Takes a `LinkedKernel`.
  explicit DeviceKernel(py::handle linked);

  using DTypes = std::bitset<c10::NumScalarTypes>;
  // Generated for each kernel: calls `function` with the values that `arguments` point to.
  using Invoker = BgStatus (*)(void (*function)(), int32_t device, BgStream stream,
                               const void* const* arguments);

  std::string name;
  void (*function)();
  Invoker invoke;
  std::vector<DTypes> dtypes;  // for each argument, and then for each result
  bool contiguous;
  bool inplace_safe;
};

// Returns false, with the call's outputs planned as before, if the kernel does not accept it.
bool run_device_kernel(Call& call);

}  // namespace bridge
