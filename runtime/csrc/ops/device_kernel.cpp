// Serving an operator with a C function of the driver's.
#include "../device/streams.h"
#include "../device/timeline.h"
#include "c_arguments.h"
#include "operands.h"
#include "outputs.h"

namespace bridge {
namespace {

struct DeviceKernel final : Way {
  // Generated for each kernel: calls `function` with the values that `arguments` point to.
  using Invoker = BgStatus (*)(void (*function)(), int32_t device, BgStream stream,
                               const void* const* arguments);

  explicit DeviceKernel(py::handle linked);
  bool serve(Call& call, Tally&) const override;

  std::string name;
  void (*function)();
  Invoker invoke;
  std::vector<DTypes> dtypes;  // for each argument, and then for each result
  Needs needs{Residence::Device};
};

class DeviceCall {
 public:
  DeviceCall(Call& call, const DeviceKernel& kernel)
      : call_(call), kernel_(kernel), operands_(call, kernel.needs) {}

  bool run() {
    const auto is_open = [](const Output& output) { return output.outline && !output.sizes; };
    if (!accepts_inputs() || std::ranges::any_of(call_.outputs, is_open)) return false;
    const Outputs planned = call_.outputs;
    complete_plan(call_, "device kernel");
    if (accepts_results() && launch()) return true;
    call_.outputs = planned;
    return false;
  }

 private:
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

  bool accepts_results() const {
    size_t position = call_.signature.input_count;
    return std::ranges::all_of(call_.outputs, [&](const Output& output) {
      const size_t own = position++;
      return output.absent || accepts(own, operands_.working_dtype(*output.dtype));
    });
  }

  const BgTensor* input(const c10::IValue& value, size_t index) {
    if (value.isNone() || !value.toTensor().defined()) return nullptr;
    return arguments_.hold(operands_.input(index, value.toTensor()), call_.kernel_writes(index));
  }

  void add_argument(size_t index) {
    const c10::IValue& value = call_.arguments[index];
    const ValueType type = call_.signature.parameters[index].type;
    if (type == ValueType::Tensor) return arguments_.add_tensor(input(value, index));
    if (type == ValueType::TensorList && !value.isNone()) {
      c10::SmallVector<const BgTensor*, 8> items;
      for (const c10::IValue& item : value.toListRef()) items.push_back(input(item, index));
      return arguments_.add_tensors(items);
    }
    if (type == ValueType::Scalar && !value.isNone()) {
      return arguments_.add(operands_.scalar(index), type);
    }
    arguments_.add(value, type);
  }

  BgStatus invoke() const {
    const c10::Stream stream = current_stream(-1);
    const TimelineScope timed(TimelineScope::Kind::Kernel, kernel_.name, stream.device_index());
    return kernel_.invoke(kernel_.function, stream.device_index(), stream_handle(stream),
                          arguments_.data());
  }

  bool launch() {
    kernel_.check_determinism(call_);
    for (Output& output : call_.outputs) make_ready(call_, output, {}, {});
    call_.is_counted = !has_nothing_to_write(call_);
    if (!call_.is_counted) return true;
    for (size_t index = 0; index < call_.signature.input_count; ++index) add_argument(index);
    for (const Output& output : call_.outputs) {
      arguments_.add_tensor(output.absent ? nullptr
                                          : arguments_.hold(operands_.output(output), true));
    }
    const BgStatus status = invoke();
    if (status == BG_DECLINED) return false;
    if (status != BG_OK) {
      driver_failed(status, c10::str(kernel_.name, " (", call_.signature.name, ")").c_str());
    }
    operands_.write_back();
    return true;
  }

  Call& call_;
  const DeviceKernel& kernel_;
  Operands operands_;
  CArguments arguments_;
};

DeviceKernel::DeviceKernel(py::handle linked)
    : name(linked.attr("way").attr("function").cast<std::string>()),
      function(reinterpret_cast<void (*)()>(linked.attr("function").cast<uintptr_t>())),
      invoke(reinterpret_cast<Invoker>(linked.attr("invoker").cast<uintptr_t>())) {
  needs.contiguous = linked.attr("way").attr("contiguous").cast<bool>();
  needs.inplace_safe = linked.attr("way").attr("inplace_safe").cast<bool>();
  for (const py::handle accepted : linked.attr("dtypes")) dtypes.push_back(read_dtypes(accepted));
}

bool DeviceKernel::serve(Call& call, Tally&) const {
  return !writes_expanded(call) && DeviceCall(call, *this).run();
}

}  // namespace

std::unique_ptr<Way> make_device_kernel(py::handle linked) {
  return std::make_unique<DeviceKernel>(linked);
}

}  // namespace bridge
