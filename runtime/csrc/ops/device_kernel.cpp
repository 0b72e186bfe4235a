// Serving an operator with a hand-written kernel, in C or in Python.
#include <list>

#include "../device/descriptors.h"
#include "../device/timeline.h"
#include "device_arguments.h"
#include "operands.h"
#include "outputs.h"
#include "python_values.h"
#include "schema_layouts.h"

namespace bridge {
namespace {

using ArgumentKind = DeviceArgument::Kind;

struct DeviceKernel final : Way {
  explicit DeviceKernel(py::handle linked);
  bool serve(Call& call, Tally&) const override;

  std::unique_ptr<DeviceFunction> function;
  std::vector<DTypes> dtypes;                 // for each argument, and then for each result
  std::vector<const PrivateLayout*> layouts;  // for each argument, null if it is dense
  std::vector<size_t> open_results;
  py::object read_metadata;  // null unless the kernel takes tensor metadata
  Needs needs{Residence::Device};
};

// A zero of the result's declared type, or None if the result is a tensor.
c10::IValue zero_of(const Result& result) {
  if (result.type == ValueType::Tensor) return {};
  if (result.declared->kind() == c10::TypeKind::BoolType) return false;
  const bool is_real =
      result.type == ValueType::Scalar || result.declared->kind() == c10::TypeKind::FloatType;
  return is_real ? c10::IValue(0.0) : c10::IValue(int64_t{0});
}

class DeviceCall {
 public:
  DeviceCall(Call& call, const DeviceKernel& kernel)
      : call_(call), kernel_(kernel), operands_(call, kernel.needs) {
    for (const Result& result : call.signature.results) {
      if (call.kind != FormKind::Mutating || !result.alias_of) results_.push_back(&result);
    }
  }

  bool run() {
    if (!accepts_inputs()) return false;
    const Outputs planned = call_.outputs;
    if (plan_results() && launch()) return true;
    call_.outputs = planned;
    return false;
  }

 private:
  bool is_number(size_t result) const { return results_[result]->type != ValueType::Tensor; }

  bool accepts(size_t position, at::ScalarType dtype) const {
    return kernel_.dtypes[position][static_cast<size_t>(dtype)];
  }

  bool accepts_inputs() const {
    bool accepted = true;
    for (size_t index = 0; index < call_.signature.input_count; ++index) {
      for_each_tensor(call_.arguments[index], [&](const at::Tensor& tensor) {
        accepted &= accepts(index, operands_.dtype_of(index, tensor));
      });
    }
    return accepted;
  }

  bool plan_results() {
    for (size_t index = 0; index < call_.outputs.size(); ++index) {
      Output& output = call_.outputs[index];
      output.is_left_to_kernel =
          is_number(index) || std::ranges::count(kernel_.open_results, index);
      if (is_number(index)) output.absent = false;
      if (output.outline && !output.sizes && !output.is_left_to_kernel) return false;
    }
    complete_plan(call_, "device kernel");
    for (size_t index = 0; index < call_.outputs.size(); ++index) {
      const Output& output = call_.outputs[index];
      if (output.absent || is_number(index)) continue;
      const at::ScalarType dtype = operands_.working_dtype(*output.dtype);
      if (!accepts(call_.signature.input_count + index, dtype)) return false;
    }
    return true;
  }

  std::optional<Described> input(const c10::IValue& value, size_t index) {
    if (value.isNone() || !value.toTensor().defined()) return std::nullopt;
    const PrivateLayout* layout = kernel_.layouts[index];
    if (layout && value.toTensor().numel() > 0) {
      return Described(packed_copy(operands_.input_to_pack(index, value.toTensor()), *layout));
    }
    return Described(operands_.input(index, value.toTensor()),
                     call_.kernel_writes(index) ? Access::Write : Access::Read);
  }

  DeviceArgument argument(size_t index) {
    const c10::IValue& value = call_.arguments[index];
    const ValueType type = call_.signature.parameters[index].type;
    DeviceArgument made{ArgumentKind::Value, type};
    if (type == ValueType::Tensor) {
      made.kind = ArgumentKind::Tensor;
      made.tensors.push_back(input(value, index));
    } else if (type == ValueType::TensorList && !value.isNone()) {
      made.kind = ArgumentKind::Tensors;
      for (const c10::IValue& item : value.toListRef()) made.tensors.push_back(input(item, index));
    } else {
      made.value = type == ValueType::Scalar && !value.isNone() ? operands_.scalar(index) : value;
    }
    return made;
  }

  DeviceArgument result(size_t index) {
    Output& output = call_.outputs[index];
    if (is_number(index)) {
      return {ArgumentKind::NumberResult, results_[index]->type, zero_of(*results_[index])};
    }
    DeviceArgument made{ArgumentKind::Tensor};
    if (output.absent) {
      made.tensors.emplace_back();
    } else if (output.is_left_to_kernel) {
      made.kind = ArgumentKind::OpenResult;
      made.allocate = [this, &output](at::IntArrayRef sizes) -> const Described& {
        return allocate(output, sizes);
      };
    } else {
      made.tensors.emplace_back(Described(operands_.output(output), Access::Write));
    }
    return made;
  }

  const Described& allocate(Output& output, at::IntArrayRef sizes) {
    TORCH_CHECK(!output.is_written, kernel_.function->name, " allocated a result twice.");
    make_ready(call_, output, sizes, *output.dtype);
    TORCH_CHECK(output.shape() == sizes, kernel_.function->name, " allocated a result of shape ",
                sizes, ", but that of ", call_.signature.name, " is ", output.shape());
    output.is_written = true;
    return allocated_.emplace_back(operands_.output(output), Access::Write);
  }

  DeviceArguments arguments() {
    const size_t count = call_.signature.input_count;
    DeviceArguments all(count, DeviceArgument{ArgumentKind::Value});
    // Packed arguments are prepared first. Preparing a written argument drops its storage's packed
    // copies, and one that was made afterwards would be kept although the kernel makes it stale.
    for (const bool is_packed : {true, false}) {
      for (size_t index = 0; index < count; ++index) {
        if (is_packed == (kernel_.layouts[index] != nullptr)) all[index] = argument(index);
      }
    }
    for (size_t index = 0; index < call_.outputs.size(); ++index) all.push_back(result(index));
    if (kernel_.read_metadata) {
      const py::gil_scoped_acquire gil;
      for (const py::handle field : kernel_.read_metadata(*torch_arguments(call_, true))) {
        all.push_back({ArgumentKind::Value, ValueType::Other, to_plain_value(field)});
      }
    }
    return all;
  }

  bool launch() {
    kernel_.check_determinism(call_);
    for (Output& output : call_.outputs) {
      if (!output.is_left_to_kernel) make_ready(call_, output, {}, {});
    }
    call_.is_counted = !has_nothing_to_write(call_);
    if (!call_.is_counted) return true;

    DeviceArguments all = arguments();
    {
      const TimelineScope timed(TimelineScope::Kind::Kernel, kernel_.function->name, -1);
      if (!kernel_.function->call(all, call_.signature.name)) return false;
    }
    for (size_t index = 0; index < call_.outputs.size(); ++index) {
      Output& output = call_.outputs[index];
      if (is_number(index)) output.value = all[call_.signature.input_count + index].value;
      TORCH_CHECK(
          is_number(index) || output.absent || !output.is_left_to_kernel || output.is_written,
          kernel_.function->name, " returned without allocating a result of ", call_.signature.name,
          ". Allocate it even if it is empty.");
    }
    operands_.write_back();
    return true;
  }

  Call& call_;
  const DeviceKernel& kernel_;
  Operands operands_;
  c10::SmallVector<const Result*, 3> results_;  // one for each output
  std::list<Described> allocated_;
};

DeviceKernel::DeviceKernel(py::handle linked)
    : function(py::isinstance<py::int_>(linked.attr("function")) ? make_c_function(linked)
                                                                 : make_python_function(linked)),
      read_metadata(null_if_none(linked.attr("read_metadata"))) {
  const py::object way = linked.attr("way");
  function->name = way.attr("function").cast<std::string>();
  open_results = way.attr("open_results").cast<std::vector<size_t>>();
  needs.contiguous = way.attr("contiguous").cast<bool>();
  needs.inplace_safe = way.attr("inplace_safe").cast<bool>();
  for (const py::handle accepted : linked.attr("dtypes")) dtypes.push_back(read_dtypes(accepted));
  for (const py::handle name : linked.attr("arguments")) {
    const py::object layout = way.attr("layouts").attr("get")(name);
    layouts.push_back(layout.is_none() ? nullptr : &layout_named(layout.cast<std::string>()));
  }
}

bool DeviceKernel::serve(Call& call, Tally&) const {
  return !writes_expanded(call) && DeviceCall(call, *this).run();
}

}  // namespace

Described::Described(const at::Tensor& tensor, Access access)
    : dense(stored(tensor, access)), tensor(describe(dense, access == Access::Write)) {}

Described::Described(std::shared_ptr<const Packed> copy)
    : packed(std::move(copy)), tensor(packed->describe()) {}

std::unique_ptr<Way> make_device_kernel(py::handle linked) {
  return std::make_unique<DeviceKernel>(linked);
}

}  // namespace bridge
