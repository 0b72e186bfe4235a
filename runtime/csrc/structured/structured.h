// PyTorch's own argument checks and output shapes for its structured operators.
#pragma once

#include <ATen/core/ivalue.h>

#include <atomic>
#include <string_view>

namespace bridge {

using MetaResults = c10::SmallVector<at::Tensor, 2>;

struct Structured {
  std::string_view functional;  // the name of the operator's functional overload
  // The name of the out= overload, if this overload has a hand-written meta kernel. Such kernels
  // omit some checks, and the out= overload's meta function makes them all. Otherwise empty.
  std::string_view checked_by;
  bool takes_host_scalars;  // true if the operator is built on TensorIterator
  void (*function)();
  void (*invoke)(void (*function)(), const c10::IValue* arguments, MetaResults& results);
  mutable std::atomic<uint64_t> last_plain_call = 0;  // see ops/plain_calls.h

  // Runs the meta function. The functional form returns meta tensors. The in-place and out= forms
  // check and resize the real outputs.
  MetaResults run(const c10::IValue* arguments) const;
};

// By qualified overload name. Null if the overload is not structured.
const Structured* find_structured(std::string_view name);

}  // namespace bridge
