// The dispatcher's plain values as Python objects, and back. All of it needs the GIL.
#pragma once

#include "call.h"

namespace bridge {

py::object from_scalar(const at::Scalar& value);
py::tuple as_tuple(at::IntArrayRef numbers);

// Numbers, strings, None, and lists of those, which become tuples.
py::object from_plain_value(const c10::IValue& value);
c10::IValue to_plain_value(py::handle value);

py::object from_torch_value(const c10::IValue& value, ValueType type, bool unwrap_numbers);

// The values of a signature's first parameters, for a Python function that takes torch tensors.
// With `unwrap_numbers`, a number that the dispatcher has wrapped in a tensor is a number again.
py::tuple torch_arguments(const Signature& signature, Arguments values, bool unwrap_numbers);

inline py::tuple torch_arguments(const Call& call, bool unwrap_numbers) {
  return torch_arguments(call.signature, call.inputs(), unwrap_numbers);
}

// Fills in the outputs from what a kernel returned. `deliver` is called for each tensor.
using DeliverTensor = c10::function_ref<void(Output&, py::handle, const Result&)>;
void deliver_results(Call& call, py::handle returned, DeliverTensor deliver);

// The one tensor that a mutating operator writes, for a kernel that returns its new value.
Output sole_mutated_output(const Call& call);

}  // namespace bridge
