// The dispatcher's plain values as Python objects, and back. All of it needs the GIL.
#pragma once

#include "call.h"

namespace bridge {

py::object from_scalar(const at::Scalar& value);

// Numbers, strings, None, and lists of those, which become tuples.
py::object from_plain_value(const c10::IValue& value);
c10::IValue to_plain_value(py::handle value);

py::object from_torch_value(const c10::IValue& value, ValueType type, bool unwrap_numbers);

// A call's inputs as a function of tensors takes them. PyTorch passes a Python number to such a
// function as a number, even where the dispatcher has wrapped it in a tensor.
py::tuple torch_arguments(const Call& call, bool unwrap_numbers);

// Fills in the outputs from what a kernel returned. `deliver` gets each that is one tensor.
using DeliverTensor = c10::function_ref<void(Output&, py::handle, const Result&)>;
void deliver_results(Call& call, py::handle returned, DeliverTensor deliver);

// The one tensor that a mutating operator writes, for a kernel that returns its new value.
Output sole_mutated_output(const Call& call);

}  // namespace bridge
