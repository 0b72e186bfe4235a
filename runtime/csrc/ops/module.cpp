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
#include "interception.h"
#include "numpy_kernel.h"
#include "observer.h"
#include "operator.h"
#include "python_driver.h"
#include "python_kernels.h"
#include "python_sdk.h"
#include "races.h"
#include "refusals.h"
#include "schema_layouts.h"
#include "shutdown.h"
#include "sparse.h"

namespace bridge {
namespace {

// The driver's table before `adopt_driver` wrapped and completed it. The generated driver tests
// call it.
const BgDriver* offered_table = nullptr;

// `driver` is the path of a library, or a Python driver.
void load(py::handle config, py::object driver, std::vector<at::ScalarType> dtypes,
          bool junk_memory, bool exact_memory) {
  const auto name = config.attr("name").cast<std::string>();
  TORCH_CHECK(!at::isPrivateUse1HooksRegistered(), "Cannot load the backend '", name,
              "': this process already has the PrivateUse1 backend '",
              c10::get_privateuse1_backend(), "', and PyTorch allows one.");
  backend().name = name;
  backend().capacity = config.attr("capacity").cast<std::optional<size_t>>();
  backend().dtypes = std::move(dtypes);
  backend().refuses_other_dtypes = !config.attr("dtypes").is_none();
  backend().narrows_int64 = config.attr("narrows_int64").cast<bool>();
  backend().has_stored_copies |= backend().narrows_int64;
  backend().junk_memory = junk_memory;
  backend().exact_memory = exact_memory;
  const bool is_library = py::isinstance<py::str>(driver);
  const std::string path = py::str(is_library ? driver : py::type::of(driver).attr("__name__"));
  offered_table = is_library ? open_driver(path) : wrap_python_driver(driver);
  adopt_driver(offered_table, path, config.attr("devices").cast<int>());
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
  module.def("driver_table", [] { return reinterpret_cast<uintptr_t>(offered_table); });
  module.def("register_device", &register_device);
  module.def("initialize_numpy_kernels", &initialize_numpy_kernels);
  module.def("initialize_contract_results", &initialize_contract_results);
  module.def("register_contracts", &register_contracts);
  module.def("is_structured", [](const std::string& name) {
    return contract_of(name).structured && find_structured(name);
  });
  module.def("register_operator", &register_operator);
  module.def("register_sparse", &register_sparse);
  module.def("set_attention_choice", &set_attention_choice);
  bind_kernels(module);

  module.def("device_count", [] { return backend().device_count; });
  module.def("device_name", &device_name);
  module.def("default_stream", &default_stream);
  module.def("default_generator", [](c10::DeviceIndex index) { return default_generator(index); });
  module.def("has_device_storage", &has_device_storage);
  module.def("get_metadata", &get_metadata);
  module.def("set_metadata", &set_metadata);
  module.def("keep_metadata_in_deep_copies", &keep_metadata_in_deep_copies);
  module.def("initialize_python_sdk", &initialize_python_sdk);
  module.def("describe", torch::wrap_pybind_function(&describe_for_owner));
  module.def("register_layout", &register_layout);
  module.def("keep_packed", torch::wrap_pybind_function(&keep_packed));
  module.def("through_layout", torch::wrap_pybind_function(&through_layout));

  module.def("set_fallback_mode",
             [](const std::string& mode) { fallback_mode = parse_mode(mode); });
  module.def("set_staging_mode", [](const std::string& mode) { staging_mode = parse_mode(mode); });
  module.def("count_staging", torch::wrap_pybind_function(&count_staging));
  module.def("count",
             [](const std::string& name, const std::string& kind) { tally_of(name, kind).add(); });
  module.def("read_tallies", &read_tallies);

  module.def("set_observer", &set_observer);
  bind_races(module);
  module.def("is_wrapped_number", [](const at::Tensor& tensor) {
    return tensor.unsafeGetTensorImpl()->is_wrapped_number();
  });

  module.def("forward_autograd", &forward_autograd);
  module.def("set_autograd_fallback", &set_autograd_fallback);
  module.def("wait_for_autograd_threads", &wait_for_autograd_threads,
             py::call_guard<py::gil_scoped_release>());
  module.def("set_autocast_policy", &set_autocast_policy);
  module.def("register_default_autocast", &register_default_autocast);

  module.def("rewrite_arguments", &rewrite_arguments);
  module.def("rewrite_device_names", &rewrite_device_names);
}
