// The Watcher that reports to the race finder in Python. See checking/races/__init__.py.
#pragma once

#include "call.h"

namespace bridge {

// Call the `watch_*` functions only inside an `Unwatched` scope whose `watcher` is not null.
void watch_arguments(const Call& call);
void watch_results(const Call& call, Arguments results);
void watch_launch(const std::string& kernel, std::string_view parameter, const at::Tensor& tensor,
                  bool is_written);

void bind_races(py::module_& module);

}  // namespace bridge
