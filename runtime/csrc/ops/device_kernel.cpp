#include "device_kernel.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>

#include "../device/copies.h"
#include "../device/counters.h"
#include "../device/descriptors.h"
#include "../device/storage.h"
#include "../device/streams.h"
#include "../device/timeline.h"
#include "../device/transfer.h"
#include "c_arguments.h"
#include "outputs.h"
#include "promotion.h"

namespace bridge {
namespace {

// Does not wait, or each `x * 2` would drain the stream.
at::Tensor upload_operand(const at::Tensor& host, at::ScalarType dtype) {
  at::Tensor tensor = new_tensor(host.sizes(), dtype);
  const at::Tensor packed = host.to(dtype, false, /*copy=*/true, at::MemoryFormat::Contiguous);
  queue_upload(tensor.mutable_data_ptr(), packed.const_data_ptr(), packed.nbytes());
  keep_until_done(packed.storage(), current_stream(-1));
  return tensor;
}

at::Tensor repacked(const at::Tensor& tensor, at::ScalarType dtype) {
  at::Tensor copy = new_tensor(tensor.sizes(), dtype);
  if (!tensor._is_zerotensor()) {
    copy_tensor(copy, tensor);
  } else if (copy.numel() > 0) {
    fill_bytes(copy.mutable_data_ptr(), 0, copy.nbytes());
  }
  return copy;
}

class DeviceCall {
 public:
  explicit DeviceCall(Call& call) : call_(call), kernel_(*call.op.device_kernel) {}

  bool run() {
    widens_ = loses_a_host_scalar();
    if (!accepts_inputs()) return false;
    const auto planned = call_.outputs;
    if (plan_results() && launch()) return true;
    call_.outputs = planned;
    return false;
  }

 private:
  bool is_promoted(size_t index) const {
    return call_.promoted && call_.op.is_operand(index) && !call_.kernel_writes(index);
  }

  // PyTorch multiplies a half tensor by 1e-8 or 65536 in float32, not by the nearest half.
  bool loses_a_host_scalar() const {
    if (!call_.promoted || rounds_scalars(call_) ||
        !(c10::isReducedFloatingType(*call_.promoted) || call_.promoted == at::kComplexHalf)) {
      return false;
    }
    bool loses = false;
    for (const size_t index : call_.op.operands) {
      for_each_tensor(call_.arguments[index], [&](const at::Tensor& tensor) {
        if (!tensor.is_cpu() || tensor.dim() > 0) return;
        loses |=
            tensor.to(*call_.promoted).item().toComplexDouble() != tensor.item().toComplexDouble();
      });
    }
    return loses;
  }

  at::ScalarType widened(at::ScalarType dtype) const {
    if (!widens_ || dtype != call_.promoted) return dtype;
    return c10::isComplexType(dtype) ? at::kComplexFloat : at::kFloat;
  }

  at::ScalarType input_dtype(size_t index, const at::Tensor& tensor) const {
    return is_promoted(index) ? widened(*call_.promoted) : tensor.scalar_type();
  }

  bool accepts(size_t position, at::ScalarType dtype) const {
    return kernel_.dtypes[position][static_cast<size_t>(dtype)];
  }

  bool accepts_inputs() const {
    bool accepted = true;
    for (size_t index = 0; index < call_.signature.input_count; ++index) {
      for_each_tensor(call_.arguments[index], [&](const at::Tensor& tensor) {
        accepted &= accepts(index, input_dtype(index, tensor)) &&
                    !(call_.kernel_writes(index) && is_expanded(tensor));
      });
    }
    return accepted;
  }

  static bool is_expanded(const at::Tensor& tensor) {
    return at::has_internal_overlap(tensor) == at::MemOverlap::Yes;
  }

  bool plan_results() {
    size_t position = call_.signature.input_count;
    for (Output& output : call_.outputs) {
      if (!output.ready && !output.sizes) return false;
      if (!output.dtype) output.dtype = default_dtype(output);
      if (!accepts(position++, widened(*output.dtype))) return false;
      if (output.given && is_expanded(output.tensor)) return false;
    }
    for (Output& output : call_.outputs) make_ready(call_, output, {}, *output.dtype);
    return true;
  }

  at::ScalarType default_dtype(const Output& output) const {
    if (call_.promoted) return dtype_of_result(call_, *call_.promoted);
    if (output.given) return output.tensor.scalar_type();
    const at::Tensor* first = call_.first_tensor();
    return dtype_of_result(call_, first ? first->scalar_type() : at::kFloat);
  }

  bool fits(const at::Tensor& tensor, at::ScalarType dtype) const {
    return tensor.scalar_type() == dtype && is_materialized(tensor) &&
           (!kernel_.contiguous || tensor.is_contiguous());
  }

  const BgTensor* input(const c10::IValue& value, size_t index) {
    if (value.isNone() || !value.toTensor().defined()) return nullptr;
    at::Tensor tensor = value.toTensor();
    const at::ScalarType dtype = input_dtype(index, tensor);
    if (call_.kernel_writes(index)) {
      return fits(tensor, dtype) ? arguments_.hold(tensor, true)
                                 : stand_in(tensor, repacked(tensor, dtype));
    }
    if (tensor.is_cpu()) tensor = upload_operand(tensor, dtype);
    // A strided kernel's operand is cast while it is small, and a contiguous one's copied once.
    if (!kernel_.contiguous && !fits(tensor, dtype)) tensor = repacked(tensor, dtype);
    if (call_.op.pointwise && !call_.outputs.empty() &&
        call_.signature.parameters[index].type == ValueType::Tensor) {
      const at::IntArrayRef sizes = call_.outputs[0].tensor.sizes();
      if (tensor.sizes() != sizes && at::is_expandable_to(tensor.sizes(), sizes)) {
        tensor = tensor.expand(sizes);
      }
    }
    return arguments_.hold(fits(tensor, dtype) ? tensor : repacked(tensor, dtype), false);
  }

  const BgTensor* result(const Output& output) {
    const at::Tensor& tensor = output.tensor;
    const at::ScalarType dtype = widened(*output.dtype);
    if (fits(tensor, dtype) &&
        !(output.given && call_.overlaps_input(tensor, kernel_.inplace_safe))) {
      return arguments_.hold(tensor, true);
    }
    return stand_in(tensor, new_tensor(tensor.sizes(), dtype));
  }

  const BgTensor* stand_in(const at::Tensor& tensor, at::Tensor temporary) {
    return arguments_.hold(copied_back_.emplace_back(tensor, std::move(temporary)).second, true);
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
    const bool promotes = type == ValueType::Scalar && !value.isNone() && is_promoted(index);
    if (promotes) return arguments_.add(promote_scalar(call_, index), type);
    arguments_.add(value, type);
  }

  bool has_nothing_to_write() const {
    for (size_t index = 0; index < call_.signature.input_count; ++index) {
      if (call_.kernel_writes(index)) return false;
    }
    return !call_.outputs.empty() && std::ranges::all_of(call_.outputs, [](const Output& output) {
      return output.tensor.numel() == 0;
    });
  }

  BgStatus invoke() const {
    const c10::Stream stream = current_stream(-1);
    const TimelineScope timed(TimelineScope::Kind::Kernel, kernel_.name, stream.device_index());
    return kernel_.invoke(kernel_.function, stream.device_index(), stream_handle(stream),
                          arguments_.data());
  }

  bool launch() {
    if (has_nothing_to_write()) return true;
    for (size_t index = 0; index < call_.signature.input_count; ++index) add_argument(index);
    for (const Output& output : call_.outputs) arguments_.add_tensor(result(output));
    const BgStatus status = invoke();
    if (status == BG_DECLINED) return false;
    if (status != BG_OK) {
      driver_failed(status, c10::str(kernel_.name, " (", call_.signature.name, ")").c_str());
    }
    device_kernel_calls.add(call_.signature.label());
    for (const auto& [tensor, temporary] : copied_back_) copy_tensor(tensor, temporary);
    return true;
  }

  Call& call_;
  const DeviceKernel& kernel_;
  bool widens_ = false;
  CArguments arguments_;
  std::vector<std::pair<at::Tensor, at::Tensor>> copied_back_;
};

}  // namespace

DeviceKernel::DeviceKernel(py::handle linked)
    : name(linked.attr("name").cast<std::string>()),
      function(reinterpret_cast<void (*)()>(linked.attr("function").cast<uintptr_t>())),
      invoke(reinterpret_cast<Invoker>(linked.attr("invoker").cast<uintptr_t>())),
      contiguous(linked.attr("contiguous").cast<bool>()),
      inplace_safe(linked.attr("inplace_safe").cast<bool>()) {
  for (const py::handle accepted : linked.attr("dtypes")) {
    DTypes& bits = dtypes.emplace_back();
    for (const py::handle dtype : accepted)
      bits.set(static_cast<size_t>(dtype.cast<at::ScalarType>()));
  }
}

bool run_device_kernel(Call& call) {
  return DeviceCall(call).run();
}

}  // namespace bridge
