#pragma once

#include "call.h"

namespace bridge {

// Copies what a function of tensors returned into the call's results. It needs the GIL.
void deliver_torch_results(Call& call, py::handle returned);

}  // namespace bridge
