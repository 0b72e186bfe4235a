// The watcher that passes what it is told to Python. See checking/races/__init__.py.
#pragma once

#include "call.h"

namespace bridge {

// Call these only if an `Unwatched` has a watcher.
void watch_arguments(const Call& call);
void watch_results(const Call& call, Arguments results);
void watch_launch(const std::string& kernel, std::string_view parameter, const at::Tensor& tensor,
                  bool is_written);

// As `serve`, for a call that may have sparse tensors. Python is told of their dense members.
void serve_watched(const Form& form, const c10::OperatorHandle& overload, torch::jit::Stack* stack);

void bind_races(py::module_& module);

}  // namespace bridge
