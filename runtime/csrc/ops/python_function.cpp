// Calling a device kernel that is written in Python.
#include <c10/util/ScopeExit.h>
#include <torch/csrc/Exceptions.h>

#include "../device/generator.h"
#include "device_arguments.h"
#include "python_sdk.h"
#include "python_values.h"

namespace bridge {
namespace {

py::object python_value(const c10::IValue& value, ValueType type) {
  if (type == ValueType::Generator)
    return py::int_(draw_seed(value.toOptional<at::Generator>())[0]);
  if (type == ValueType::DType && !value.isNone()) {
    return py::cast(stored_dtype(value.toScalarType()));
  }
  return from_plain_value(value);
}

py::object python_tensor(const std::optional<Described>& described) {
  if (!described) return py::none();
  return device_tensor(described->tensor, described->packed ? &described->packed->layout : nullptr);
}

// The kernel could keep the returned function after `allocate` is gone. `is_running`, which is
// cleared when the kernel returns, turns such a late call into an error.
py::object python_allocate(const AllocateResult& allocate, std::shared_ptr<bool> is_running) {
  return py::cpp_function([&allocate, is_running,
                           thread = std::this_thread::get_id()](const std::vector<int64_t>& sizes) {
    HANDLE_TH_ERRORS
    TORCH_CHECK(*is_running && thread == std::this_thread::get_id(),
                "A device kernel allocates its result before it returns, on its own thread.");
    return python_tensor(allocate(sizes));
    END_HANDLE_TH_ERRORS_PYBIND
  });
}

struct PythonFunction final : DeviceFunction {
  explicit PythonFunction(py::handle linked) : function(linked.attr("function")) {}

  bool call(DeviceArguments& arguments, const std::string& overload) const override {
    const c10::Stream stream = current_stream(-1);
    const BgStream handle = stream_handle(stream);
    const HeldGil gil;
    const auto is_running = std::make_shared<bool>(true);
    const auto finish = c10::make_scope_exit([&] { *is_running = false; });

    py::list given;
    given.append(int{stream.device_index()});
    given.append(python_handle(handle));
    std::vector<DeviceArgument*> numbers;
    for (DeviceArgument& argument : arguments) {
      switch (argument.kind) {
        case DeviceArgument::Kind::Value:
          if (!is_left_out(argument.type))
            given.append(python_value(argument.value, argument.type));
          break;
        case DeviceArgument::Kind::Tensor:
          given.append(python_tensor(argument.tensors[0]));
          break;
        case DeviceArgument::Kind::Tensors: {
          py::list items;
          for (const auto& item : argument.tensors) items.append(python_tensor(item));
          given.append(items);
          break;
        }
        case DeviceArgument::Kind::OpenResult:
          given.append(python_allocate(argument.allocate, is_running));
          break;
        case DeviceArgument::Kind::NumberResult:
          numbers.push_back(&argument);
      }
    }
    const py::object returned = call_sdk(function, py::tuple(given));
    if (returned.ptr() == Py_NotImplemented) return false;
    take_numbers(returned, numbers, overload);
    return true;
  }

  void take_numbers(const py::object& returned, const std::vector<DeviceArgument*>& numbers,
                    const std::string& overload) const {
    const auto check = [&](bool holds) {
      TORCH_CHECK_TYPE(holds, "The device kernel ", name, " (", overload, ") returned ",
                       py::repr(returned).cast<std::string>(), ". It fills the tensors that it is ",
                       "given, and returns ",
                       numbers.empty() ? "None" : "the results that are numbers",
                       ", or NotImplemented to decline.");
    };
    if (numbers.empty()) return check(returned.is_none());
    check(numbers.size() == 1 ||
          (PyTuple_Check(returned.ptr()) && py::len(returned) == numbers.size()));
    for (size_t index = 0; index < numbers.size(); ++index) {
      const py::handle item =
          numbers.size() == 1 ? returned.ptr() : PyTuple_GET_ITEM(returned.ptr(), index);
      check(PyNumber_Check(item.ptr()));
      const c10::IValue number = to_plain_value(item);
      c10::IValue& result = numbers[index]->value;
      if (result.isDouble() && number.isInt() && numbers[index]->type != ValueType::Scalar) {
        result = static_cast<double>(number.toInt());
        continue;
      }
      check(numbers[index]->type == ValueType::Scalar ? number.isScalar()
                                                      : *number.type() == *result.type());
      result = number;
    }
  }

  py::object function;
};

}  // namespace

std::unique_ptr<DeviceFunction> make_python_function(py::handle linked) {
  return std::make_unique<PythonFunction>(linked);
}

}  // namespace bridge
