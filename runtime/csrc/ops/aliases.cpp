#include "aliases.h"

#include "../device/descriptors.h"
#include "arrays.h"

namespace bridge {
namespace {

struct Placed {
  const at::Tensor* tensor;
  bool written;

  auto start() const {
    return std::pair(tensor->storage().unsafeGetStorageImpl(),
                     tensor->storage_offset() * tensor->itemsize());
  }
};

std::vector<Placed> tensors_by_address(const Call& call) {
  std::vector<Placed> placed;
  for (size_t index = 0; index < call.signature.input_count; ++index) {
    for_each_tensor(call.arguments[index], [&](const at::Tensor& tensor) {
      if (tensor.numel() > 0) placed.push_back({&tensor, call.kernel_writes(index)});
    });
  }
  std::ranges::sort(placed, {}, &Placed::start);
  return placed;
}

}  // namespace

bool read_alike(const at::Tensor& a, const at::Tensor& b) {
  return a.dtype() == b.dtype() && a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg();
}

bool same_elements(const at::Tensor& a, const at::Tensor& b) {
  return a.is_alias_of(b) && read_alike(a, b) && a.storage_offset() == b.storage_offset() &&
         a.sizes() == b.sizes() && a.strides() == b.strides();
}

Aliases::Aliases(const Call& call) {
  if (!call.kernel_writes_any()) return;
  // Sorted, since an optimizer passes thousands of tensors, which may all lie in one storage.
  const std::vector<Placed> placed = tensors_by_address(call);
  for (auto first = placed.begin(); first != placed.end(); ++first) {
    const at::Tensor& a = *first->tensor;
    for (auto second = first + 1; second != placed.end() && spans_overlap(a, *second->tensor);
         ++second) {
      const at::Tensor& b = *second->tensor;
      if (!first->written && !second->written) continue;
      const bool twins = same_elements(a, b), both_written = first->written && second->written;
      if (!twins && !share_elements(a, b)) continue;
      for (const at::Tensor* tensor : {&a, &b}) {
        Sharing& sharing = shared_[tensor->unsafeGetTensorImpl()];
        sharing.has_twin |= twins;
        sharing.overlaps |= !twins && read_alike(a, b);
        sharing.overwritten |= !twins && both_written;
        sharing.reinterpreted |= both_written && !read_alike(a, b);
      }
    }
  }
}

Sharing Aliases::of(const at::Tensor& tensor) const {
  const auto found = shared_.find(tensor.unsafeGetTensorImpl());
  return found == shared_.end() ? Sharing() : found->second;
}

}  // namespace bridge
