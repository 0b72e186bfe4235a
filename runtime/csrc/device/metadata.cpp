#include "metadata.h"

#include <ATen/ops/clone_native.h>
#include <ATen/ops/new_empty_native.h>
#include <torch/csrc/jit/serialization/pickler_helper.h>

#include "backend.h"
#include "library.h"
#include "surfaces.h"

namespace bridge {
namespace {

// Immutable, so that a tensor and its detached or cloned copies can share one.
struct Metadata final : c10::BackendMeta {
  explicit Metadata(std::vector<std::string> records) : records(std::move(records)) {}
  const std::vector<std::string> records;
};

// Note [Metadata in a deep copy]
// Tensor.__deepcopy__ calls `new_empty([])` on the original, and then `set_` on the new tensor with
// the copied storage. `new_empty` attaches a PendingMetadata, which `get_metadata` ignores, and
// `set_` turns it into the new tensor's Metadata.
struct PendingMetadata final : c10::BackendMeta {
  explicit PendingMetadata(std::vector<std::string> records) : records(std::move(records)) {}
  const std::vector<std::string> records;
};

at::Tensor new_empty(const at::Tensor& self, c10::SymIntArrayRef sizes,
                     std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                     std::optional<at::Device> device, std::optional<bool> pinned) {
  at::Tensor tensor = at::native::new_empty_symint(self, sizes, dtype, layout, device, pinned);
  if (sizes.empty() && tensor.is_privateuseone() && !get_metadata(self).empty()) {
    tensor.unsafeGetTensorImpl()->set_backend_meta(
        c10::make_intrusive<PendingMetadata>(get_metadata(self)));
  }
  return tensor;
}

// A checkpoint holds a map of string to bool for each tensor, so the records are stored as its
// keys.
using SavedMetadata = std::unordered_map<std::string, bool>;

void save_metadata(const at::Tensor& tensor, SavedMetadata& saved) {
  for (const std::string& record : get_metadata(tensor)) saved[record] = true;
}

void load_metadata(const at::Tensor& tensor, SavedMetadata& saved) {
  std::vector<std::string> records;
  for (const auto& record : saved) records.push_back(record.first);
  std::ranges::sort(records);
  set_metadata(tensor, std::move(records));
}

at::Tensor clone(const at::Tensor& self, std::optional<at::MemoryFormat> format) {
  at::Tensor copy = at::native::clone(self, format);
  if (auto metadata = self.unsafeGetTensorImpl()->get_backend_meta_intrusive_ptr()) {
    copy.unsafeGetTensorImpl()->set_backend_meta(std::move(metadata));
  }
  return copy;
}

}  // namespace

std::vector<std::string> get_metadata(const at::Tensor& tensor) {
  const auto* metadata = dynamic_cast<Metadata*>(tensor.unsafeGetTensorImpl()->get_backend_meta());
  return metadata ? metadata->records : std::vector<std::string>();
}

void set_metadata(const at::Tensor& tensor, std::vector<std::string> records) {
  tensor.unsafeGetTensorImpl()->set_backend_meta(c10::make_intrusive<Metadata>(std::move(records)));
}

void inherit_metadata(const at::Tensor& copy) {
  if (const auto* pending =
          dynamic_cast<PendingMetadata*>(copy.unsafeGetTensorImpl()->get_backend_meta())) {
    set_metadata(copy, pending->records);
  }
}

void keep_metadata_in_deep_copies() {
  aten_implementations().impl("new_empty", TORCH_FN(new_empty));
}

void register_metadata() {
  torch::jit::TensorBackendMetaRegistry(kDeviceType, &save_metadata, &load_metadata);
  aten_implementations().impl("clone", TORCH_FN(clone));
}

}  // namespace bridge
