// A kernel's temporaries and the device's cached blocks can compete for the host's memory. When
// there is none left for a temporary, the cache is given up.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

// Never throws: what matters to the caller is whether there is memory afterwards.
void give_up_cached_blocks() noexcept;

// Makes NumPy do so in a `contextvars.Context`.
void let_numpy_reclaim(py::handle context);

at::Tensor make_on_host(const auto& make) {
  try {
    return make();
  } catch (const c10::Error&) {
    give_up_cached_blocks();
    return make();
  }
}

}  // namespace bridge
