// Lets Python see each call of a schema's operator, on any thread. See checking/session.py.
#pragma once

#include <atomic>

#include "operator.h"

namespace bridge {

inline std::atomic<bool> is_observed = false;

// Before a call, `observer(name, arguments, written, draws)` returns None, or a function to call
// with the results and the way that gave them. `written` has the positions of the mutated
// arguments, and `draws` says whether a kernel asks for a generator. A copy that the driver's
// copy_tensor makes is shown as aten::copy_, with no way. An observer of None ends the observation.
void set_observer(py::object observer);

void serve_observed(const Form& form, const c10::OperatorHandle& overload,
                    torch::jit::Stack* stack);

}  // namespace bridge
