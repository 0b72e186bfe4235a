#include "metadata.h"

#include <ATen/ops/clone_native.h>
#include <torch/csrc/jit/serialization/pickler_helper.h>

#include "backend.h"
#include "library.h"
#include "surfaces.h"

namespace bridge {
namespace {

// Immutable, so that a tensor and its detached or cloned copies can share one.
struct Metadata final : c10::BackendMeta {
  explicit Metadata(std::vector<std::string> entries) : entries(std::move(entries)) {}
  const std::vector<std::string> entries;
};

// A checkpoint holds a map of string to bool per tensor, so the entries are its keys.
using SavedMetadata = std::unordered_map<std::string, bool>;

void save_metadata(const at::Tensor& tensor, SavedMetadata& saved) {
  for (const std::string& entry : get_metadata(tensor)) saved[entry] = true;
}

void load_metadata(const at::Tensor& tensor, SavedMetadata& saved) {
  std::vector<std::string> entries;
  for (const auto& entry : saved) entries.push_back(entry.first);
  std::ranges::sort(entries);
  set_metadata(tensor, std::move(entries));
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
  return metadata ? metadata->entries : std::vector<std::string>();
}

void set_metadata(const at::Tensor& tensor, std::vector<std::string> entries) {
  tensor.unsafeGetTensorImpl()->set_backend_meta(c10::make_intrusive<Metadata>(std::move(entries)));
}

void register_metadata() {
  torch::jit::TensorBackendMetaRegistry(kDeviceType, &save_metadata, &load_metadata);
  aten_implementations().impl("clone", TORCH_FN(clone));
}

}  // namespace bridge
