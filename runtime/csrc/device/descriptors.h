// Tensors as a driver sees them.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <atomic>

#include "backend.h"

namespace bridge {

// `tensor` must be a result of `stored`. The description points into it, so it must outlive the
// description.
BgTensor describe(const at::Tensor& tensor, bool writable);

// Whether the memory holds the tensor's values as they are, with no lazy bit to resolve.
inline bool is_materialized(const at::Tensor& tensor) {
  return !tensor.is_conj() && !tensor.is_neg() && !tensor._is_zerotensor();
}

// Whether the tensors' byte ranges, from first element to last, intersect. This is also true of
// tensors that interleave without sharing an element.
bool spans_overlap(const at::Tensor& a, const at::Tensor& b);

// While an observer is set, `copy_with_driver` calls it in place of making the copy. The observer
// must call `copy` and return its result.
using CopyObserver = bool (*)(const at::Tensor& destination, const at::Tensor& source,
                              c10::function_ref<bool()> copy);
inline std::atomic<CopyObserver> copy_observer = nullptr;

bool device_copies_tensors();
// Queues a copy with the driver's copy_tensor, or else with a generated kernel. Returns false if
// neither can make this one.
bool copy_with_driver(const at::Tensor& destination, const at::Tensor& source);

}  // namespace bridge
