// The bridge as Python sees it. bridge/native.pyi describes these functions.
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <torch/csrc/Exceptions.h>

#include "../device/generator.h"
#include "../device/metadata.h"
#include "../device/modes.h"
#include "../device/storage.h"
#include "../device/streams.h"
#include "../device/surfaces.h"
#include "attention.h"
#include "autocast.h"
#include "autograd.h"
#include "contract_results.h"
#include "fallback.h"
#include "numpy_kernel.h"
#include "observer.h"
#include "operator.h"
#include "python_kernels.h"
#include "refusals.h"
#include "shutdown.h"

namespace bridge {
namespace {

void load(std::string name, const std::string& driver_path, int most_devices,
          std::optional<size_t> capacity, std::vector<at::ScalarType> dtypes, bool junk_memory,
          bool exact_memory) {
  TORCH_CHECK(!at::isPrivateUse1HooksRegistered(), "Cannot load the backend '", name,
              "': this process already has the PrivateUse1 backend '",
              c10::get_privateuse1_backend(), "', and PyTorch allows one.");
  backend().name = std::move(name);
  backend().capacity = capacity;
  backend().dtypes = std::move(dtypes);
  backend().junk_memory = junk_memory;
  backend().exact_memory = exact_memory;
  load_driver(driver_path, most_devices);
}

void register_device() {
  register_guard();
  register_hooks();
  register_allocator();
  register_pinned_allocator();
  register_storage();
  register_views();
  register_copies();
  register_metadata();
  register_profiler();
  register_fallback();
  register_refusals();
}

std::string device_name(c10::DeviceIndex device) {
  device = resolve_device(device);
  const char* name = driver().device_name ? driver().device_name(device) : nullptr;
  return name ? name : backend().name;
}

bool has_device_storage(const at::Storage& storage) {
  return dynamic_cast<DeviceStorage*>(storage.unsafeGetStorageImpl());
}

}  // namespace
}  // namespace bridge

PYBIND11_MODULE(native, module) {
  using namespace bridge;
  module.def("load", &load);
  module.def("register_device", &register_device);
  module.def("initialize_numpy_kernels", &initialize_numpy_kernels);
  module.def("initialize_contract_results", &initialize_contract_results);
  module.def("register_contracts", &register_contracts);
  module.def("is_structured", [](const std::string& name) {
    return contract_of(name).structured && find_structured(name);
  });
  module.def("register_operator", &register_operator);
  module.def("set_attention_choice", &set_attention_choice);
  bind_kernels(module);

  module.def("device_count", [] { return backend().device_count; });
  module.def("device_name", &device_name);
  module.def("default_stream", &default_stream);
  module.def("default_generator", [](c10::DeviceIndex index) { return default_generator(index); });
  module.def("has_device_storage", &has_device_storage);
  module.def("get_metadata", &get_metadata);
  module.def("set_metadata", &set_metadata);

  module.def("set_fallback_mode",
             [](const std::string& mode) { fallback_mode = parse_mode(mode); });
  module.def("set_staging_mode", [](const std::string& mode) { staging_mode = parse_mode(mode); });
  module.def("count_staging", torch::wrap_pybind_function(&count_staging));
  module.def("read_tallies", &read_tallies);

  module.def("set_observer", &set_observer);
  module.def("is_wrapped_number", [](const at::Tensor& tensor) {
    return tensor.unsafeGetTensorImpl()->is_wrapped_number();
  });

  module.def("forward_autograd", &forward_autograd);
  module.def("wait_for_autograd_threads", &wait_for_autograd_threads,
             py::call_guard<py::gil_scoped_release>());
  module.def("set_autocast_policy", &set_autocast_policy);
  module.def("register_default_autocast", &register_default_autocast);
}
