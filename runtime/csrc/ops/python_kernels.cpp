#include "python_kernels.h"

#include <ATen/ExpandUtils.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include "../device/descriptors.h"
#include "../device/generator.h"
#include "../device/map.h"
#include "../device/stored_copies.h"
#include "../device/watcher.h"
#include "races.h"

namespace bridge {
namespace {

// Guarded by the GIL. Never destroyed, since static destructors run after Python has exited.
py::object& kernel_loader = *new py::object();

at::ScalarType dtype_named(py::handle name) {
  return py::module_::import("torch").attr(name).cast<at::ScalarType>();
}

Declaration read_declaration(const std::string& name) {
  const py::gil_scoped_acquire gil;
  const py::object declared = kernel_loader.attr("declaration")(name);
  Declaration declaration;
  for (const py::handle each : declared.attr("parameters")) {
    const auto variable = each.attr("variable").cast<std::optional<size_t>>();
    const py::object dtype = each.attr("dtype");
    declaration.parameters.push_back(
        {each.attr("name").cast<std::string>(),
         static_cast<KernelParameter::Kind>(each.attr("kind").attr("value").cast<int>()),
         each.attr("is_written").cast<bool>(), variable,
         dtype.is_none() ? at::ScalarType::Undefined : dtype_named(dtype),
         each.attr("count").cast<size_t>()});
  }
  size_t variable = 0;
  for (const py::handle choice : declared.attr("variables")) {
    for (const py::handle dtype : choice.attr("dtypes")) {
      declaration.dtypes[variable].push_back(dtype_named(dtype));
    }
    declaration.takes_bits[variable++] = choice.attr("takes_bits").cast<bool>();
  }
  return declaration;
}

std::optional<BgKernel> build_variant(const std::string& name, const Types& types, uint32_t options,
                                      c10::DeviceIndex device) {
  const py::gil_scoped_acquire gil;
  py::list dtypes;
  for (const at::ScalarType dtype : types) {
    dtypes.append(dtype == at::ScalarType::Undefined ? py::none() : py::cast(dtype));
  }
  const py::object handle = kernel_loader.attr("build")(name, dtypes, options, device);
  if (handle.is_none()) return std::nullopt;
  return reinterpret_cast<BgKernel>(handle.cast<uintptr_t>());
}

int64_t as_index(PyObject* value) {
  // Seeds and masks use all 64 bits.
  const auto index = static_cast<int64_t>(PyLong_AsUnsignedLongLongMask(value));
  if (index == -1 && PyErr_Occurred()) throw py::error_already_set();
  return index;
}

at::Scalar as_number(PyObject* value) {
  if (PyLong_Check(value)) {
    int beyond = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(value, &beyond);
    return beyond ? at::Scalar(py::cast<uint64_t>(value)) : at::Scalar(integer);
  }
  // Generated kernels take no complex numbers, so the launcher declines and the next way is tried.
  if (PyComplex_Check(value)) PyErr_SetString(declined_error, "A kernel takes real numbers.");
  const double number = PyErr_Occurred() ? 0 : PyFloat_AsDouble(value);
  if (PyErr_Occurred()) throw py::error_already_set();
  return number;
}

// Keeps the results of `stored` alive until the launch is queued.
using Held = c10::SmallVector<at::Tensor, 8>;

BgTensor describe_argument(const Kernel& kernel, std::string_view name, const at::Tensor& tensor,
                           bool is_written, Held& held) {
  const c10::Device device(kDeviceType, current_device());
  TORCH_CHECK(tensor.device() == device && is_materialized(tensor), "The kernel ", kernel.name,
              " needs ", name, " on ", device, ", with no conjugate or negative bit.");
  const Unwatched scope;
  if (scope.watcher) watch_launch(kernel.name, name, tensor, is_written);
  if (!backend().has_stored_copies) return describe(tensor, is_written);
  return describe(held.emplace_back(stored(tensor, is_written ? Access::Write : Access::Read)),
                  is_written);
}

void add_tensor_argument(Launch& launch, const Kernel& kernel, const KernelParameter& parameter,
                         PyObject* value, Held& held) {
  if (value == Py_None) return launch.add_no_tensor();
  TORCH_CHECK_TYPE(THPVariable_Check(value), "The kernel ", kernel.name, " takes a tensor as ",
                   parameter.name, ", and not ", Py_TYPE(value)->tp_name);
  const at::Tensor& tensor = THPVariable_Unpack(value);
  const BgTensor described =
      describe_argument(kernel, parameter.name, tensor, parameter.is_written, held);
  launch.add_tensor(described.memory, described.offset,
                    static_cast<at::ScalarType>(described.dtype));
}

[[noreturn]] void decline_dtypes(const Kernel& kernel) {
  PyErr_Format(declined_error, "The kernel %s does not run on these dtypes.", kernel.name.c_str());
  throw py::error_already_set();
}

void add_argument(Launch& launch, const Kernel& kernel, const KernelParameter& parameter,
                  py::handle value, Held& held) {
  switch (parameter.kind) {
    case KernelParameter::Kind::Tensor:
      return add_tensor_argument(launch, kernel, parameter, value.ptr(), held);
    case KernelParameter::Kind::Index: {
      if (parameter.count == 0) return launch.add_index(as_index(value.ptr()));
      c10::SmallVector<int64_t, 8> items;
      for (const py::handle item : value) items.push_back(as_index(item.ptr()));
      return launch.add_indices(items);
    }
    case KernelParameter::Kind::Number:
      return launch.add_number(as_number(value.ptr()));
    case KernelParameter::Kind::Option:
      return launch.add_option(py::bool_(py::reinterpret_borrow<py::object>(value)));
    case KernelParameter::Kind::Fault:
      return launch.add_fault(value.cast<const Fault&>());
  }
}

void launch_from_python(Kernel& kernel, int64_t items, const py::args& positional,
                        const py::kwargs& named) {
  HANDLE_TH_ERRORS
  const std::vector<KernelParameter>& parameters = kernel.declaration().parameters;
  TORCH_CHECK_TYPE(positional.size() + named.size() == parameters.size(), "The kernel ",
                   kernel.name, " takes ", parameters.size(), " arguments after the count of work ",
                   "items, but got ", positional.size() + named.size());
  Launch launch(kernel);
  Held held;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const KernelParameter& parameter = parameters[index];
    PyObject* value = index < positional.size()
                          ? PyTuple_GET_ITEM(positional.ptr(), index)
                          : PyDict_GetItemString(named.ptr(), parameter.name.c_str());
    TORCH_CHECK_TYPE(value, "The kernel ", kernel.name, " was launched without ", parameter.name);
    add_argument(launch, kernel, parameter, value, held);
  }
  if (!launch.run(items)) decline_dtypes(kernel);
  END_HANDLE_TH_ERRORS_PYBIND
}

void map_from_python(Kernel& kernel, const std::vector<at::Tensor>& results,
                     const std::vector<at::Tensor>& operands, const py::sequence& numbers,
                     const std::vector<bool>& options) {
  HANDLE_TH_ERRORS
  TORCH_CHECK_VALUE(!results.empty(), "The kernel ", kernel.name, " needs a result.");
  const at::IntArrayRef shape = results[0].sizes();
  Map map;
  Held held;
  for (const at::Tensor& result : results) {
    TORCH_CHECK(result.sizes() == shape, "The kernel ", kernel.name, " got results of the shapes ",
                shape, " and ", result.sizes());
    map.results.push_back(describe_argument(kernel, "its results", result, true, held));
  }
  for (const at::Tensor& operand : operands) {
    TORCH_CHECK(at::is_expandable_to(operand.sizes(), shape), "The kernel ", kernel.name,
                " cannot broadcast an operand of shape ", operand.sizes(), " to ", shape);
    map.operands.push_back({describe_argument(kernel, "its operands", operand, false, held)});
  }
  for (const py::handle number : numbers) map.numbers.push_back(as_number(number.ptr()));
  map.options.assign(options.begin(), options.end());
  if (results[0].numel() > 0 && !launch_map(kernel, map)) decline_dtypes(kernel);
  END_HANDLE_TH_ERRORS_PYBIND
}

Fault new_fault(py::handle type, std::string message) {
  const bool is_index = type.ptr() == PyExc_IndexError, is_value = type.ptr() == PyExc_ValueError;
  if (!is_index && !is_value && type.ptr() != PyExc_RuntimeError) {
    throw py::type_error("A fault is a RuntimeError, an IndexError or a ValueError.");
  }
  using Type = Fault::Type;
  return {is_index ? Type::Index : is_value ? Type::Value : Type::Runtime, std::move(message)};
}

void initialize_kernels(py::object loader, int64_t run) {
  kernel_loader = std::move(loader);
  Kernel::declare = read_declaration;
  Kernel::build = build_variant;
  elements_per_item = run;
}

std::optional<uintptr_t> compile_kernel(c10::DeviceIndex device, const std::string& name,
                                        const std::string& source, const std::string& path,
                                        bool needs_float64) {
  const std::optional<BgKernel> kernel =
      compile_program(device, {name.c_str(), source.c_str(), path.c_str(), needs_float64});
  return kernel ? std::optional(reinterpret_cast<uintptr_t>(*kernel)) : std::nullopt;
}

}  // namespace

void bind_kernels(py::module_& module) {
  declined_error = PyErr_NewException("native.Declined", PyExc_NotImplementedError, nullptr);
  py::class_<Kernel>(module, "Kernel", py::module_local())
      .def(py::init<std::string>())
      .def("__call__", &launch_from_python)
      .def("_map", &map_from_python, py::arg("results"), py::arg("operands"),
           py::arg("numbers") = py::tuple(), py::arg("options") = py::tuple());
  py::class_<Fault>(module, "Fault", py::module_local()).def(py::init(&new_fault));
  module.def("can_launch", [] { return driver().compile && driver().launch; });
  module.def("initialize_kernels", &initialize_kernels);
  module.def("compile_kernel", torch::wrap_pybind_function(&compile_kernel));
  module.def("draw_seed", torch::wrap_pybind_function(&draw_seed));
}

}  // namespace bridge
