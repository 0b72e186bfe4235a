// PyTorch's own argument checks and output shapes for its structured operators.
#pragma once

#include <ATen/core/ivalue.h>

#include <atomic>
#include <string_view>

namespace bridge {

using MetaResults = c10::SmallVector<at::Tensor, 2>;

struct Structured {
  std::string_view functional;  // the name of its group's functional overload
  // Set if the overload has a hand-written meta kernel, which leaves out checks: the name of the
  // out= overload, which has them all.
  std::string_view checked_by;
  bool takes_host_scalars;  // it is built on TensorIterator
  void (*function)();
  void (*invoke)(void (*function)(), const c10::IValue* arguments, MetaResults& results);
  mutable std::atomic<uint64_t> last_plain_call = 0;  // see runtime/plain_calls.h

  // A functional form gives meta tensors. The others check and resize the real outputs.
  MetaResults run(const c10::IValue* arguments) const;
};

// By qualified overload name. Null if the overload is not structured.
const Structured* find_structured(std::string_view name);

}  // namespace bridge
