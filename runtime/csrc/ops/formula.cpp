// Serving an operator with the generated kernel of its formula.
#include <ATen/Dispatch_v2.h>
#include <ATen/ExpandUtils.h>

#include "../device/descriptors.h"
#include "../device/map.h"
#include "../device/stored_copies.h"
#include "operands.h"
#include "outputs.h"
#include "promotion.h"
#include "python_values.h"

namespace bridge {
namespace {

struct Formula final : Way {
  explicit Formula(py::handle linked);
  bool serve(Call& call, Tally&) const override;

  mutable Kernel kernel;
  DTypes dtypes;
  bool widens;
  // Positions among the operator's arguments.
  std::vector<size_t> tensors, numbers;
  std::vector<std::pair<size_t, c10::IValue>> tests;
  Needs needs{.residence = Residence::Device, .inplace_safe = true};
};

bool is_absent(const c10::IValue& value) {
  return value.isNone() || (value.isTensor() && !value.toTensor().defined());
}

// Whether PyTorch converts the number to this dtype without an error. It accepts -1 for uint8.
bool is_convertible(const at::Scalar& number, at::ScalarType dtype) {
  try {
    AT_DISPATCH_V2(dtype, "formula", AT_WRAP([&] { number.to<scalar_t>(); }),
                   AT_EXPAND(AT_ALL_TYPES), AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES), at::kBool,
                   at::kHalf, at::kBFloat16);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

class FormulaCall {
 public:
  FormulaCall(Call& call, const Formula& formula, at::ScalarType dtype)
      : call_(call), formula_(formula), dtype_(dtype), operands_(call, formula.needs) {}

  bool run() {
    const bool widens = loses_a_device_scalar();
    if (widens && !formula_.widens) return false;
    map_.dtype = widens ? at::kFloat : dtype_;
    const Outputs planned = call_.outputs;
    for (size_t index = 0; index < call_.outputs.size(); ++index) {
      if (!call_.outputs[index].dtype) call_.outputs[index].dtype = dtype_of_tensor(index, dtype_);
    }
    complete_plan(call_, "formula");
    if (add_numbers() && accepts_tensors() && launch()) return true;
    call_.outputs = planned;
    return false;
  }

 private:
  // Whether casting a zero-dimensional device operand to the half dtype would lose precision.
  // PyTorch uses such an operand in float32: a loss scale of 65536 would be infinite in float16.
  bool loses_a_device_scalar() const {
    if (!c10::isReducedFloatingType(dtype_) || !call_.promoted || rounds_scalars(call_))
      return false;
    return std::ranges::any_of(formula_.tensors, [&](size_t index) {
      if (is_absent(call_.arguments[index]) || !call_.op.is_operand(index)) return false;
      const at::Tensor& tensor = call_.arguments[index].toTensor();
      return tensor.dim() == 0 && !tensor.is_cpu() && tensor.scalar_type() != dtype_ &&
             tensor.itemsize() > 1;
    });
  }

  // The dtype of the kernel's tensor parameter `index`, counting results first and then operands.
  // `variable` is the dtype of those that are declared with a type variable.
  at::ScalarType dtype_of_tensor(size_t index, at::ScalarType variable) const {
    for (const KernelParameter& parameter : formula_.kernel.declaration().parameters) {
      if (parameter.kind != KernelParameter::Kind::Tensor || index-- > 0) continue;
      return parameter.variable ? variable : parameter.dtype;
    }
    TORCH_CHECK(false, "The kernel ", formula_.kernel.name, " takes too few tensors.");
  }

  // Declines a number that the dtype cannot hold. The next way either handles it or raises.
  bool add_numbers() {
    for (const size_t index : formula_.numbers) {
      const c10::IValue& argument = call_.arguments[index];
      if (!argument.isNone() && argument.toScalar().isComplex()) return false;
      const at::Scalar number = argument.isNone() ? at::Scalar(0) : operands_.scalar(index);
      if (!accepts_number(index, number)) return false;
      map_.numbers.push_back(call_.signature.contract.compares ? rounded(number, dtype_) : number);
    }
    return true;
  }

  bool accepts_number(size_t index, const at::Scalar& number) const {
    // Only ATen's operators refuse a number for being too large for a floating dtype.
    if (c10::isFloatingType(dtype_) && !call_.signature.is_aten) return true;
    // Filling a one-element half tensor accepts any number too. torch.where(mask, x, -1e9) makes
    // its last operand that way.
    const bool fills_one =
        formula_.tensors.empty() && c10::multiply_integers(call_.outputs[0].shape()) == 1;
    if (c10::isReducedFloatingType(dtype_) && fills_one) return true;
    const bool is_operand = call_.promoted && call_.op.is_operand(index);
    if (is_operand && call_.signature.parameters[index].wraps) return true;
    if (is_operand && !c10::isSignedType(dtype_) && number.toDouble() < 0) return false;
    return is_convertible(number, dtype_);
  }

  bool accepts_tensors() const {
    const Output& first = call_.outputs[0];
    const auto fits = [&](const Output& output) {
      return !output.absent && output.shape() == first.shape();
    };
    if (!std::ranges::all_of(call_.outputs, fits)) return false;
    return std::ranges::all_of(formula_.tensors, [&](size_t index) {
      if (is_absent(call_.arguments[index])) return true;
      const at::Tensor& tensor = call_.arguments[index].toTensor();
      return !tensor.is_complex() && at::is_expandable_to(tensor.sizes(), first.shape()) &&
             !(first.given && is_expanded(first.tensor) && !repeats_like(tensor, first.tensor));
    });
  }

  // Whether the operand repeats wherever the expanded result does. Only then do all the writes to
  // one element of the result agree.
  static bool repeats_like(const at::Tensor& operand, const at::Tensor& result) {
    return operand.numel() == 1 ||
           (operand.sizes() == result.sizes() && operand.strides() == result.strides());
  }

  BgTensor hold(const at::Tensor& tensor, Access access) {
    return describe(held_.emplace_back(stored(tensor, access)), access == Access::Write);
  }

  MapOperand operand(size_t index, at::ScalarType dtype) {
    if (is_absent(call_.arguments[index])) return {};
    const at::Tensor& tensor = call_.arguments[index].toTensor();
    if (!tensor.is_cpu() || tensor.dim() > 0) {
      return {hold(operands_.input_as(index, tensor, dtype), Access::Read)};
    }
    const bool is_rounded = c10::isReducedFloatingType(dtype) && rounds_scalars(call_);
    // PyTorch truncates a float in a CPU tensor to an integer dtype, although it may refuse the
    // same float as a number.
    const bool is_truncated = tensor.is_floating_point() && !c10::isFloatingType(dtype);
    return {std::nullopt, (is_rounded || is_truncated ? tensor.to(dtype) : tensor).item()};
  }

  bool launch() {
    formula_.check_determinism(call_);
    for (Output& output : call_.outputs) make_ready(call_, output, {}, {});
    call_.is_counted = !has_nothing_to_write(call_);
    if (!call_.is_counted) return true;
    size_t position = call_.outputs.size();
    for (const size_t index : formula_.tensors) {
      map_.operands.push_back(operand(index, dtype_of_tensor(position++, *map_.dtype)));
    }
    for (const Output& output : call_.outputs) {
      const at::ScalarType dtype = dtype_of_tensor(map_.results.size(), *map_.dtype);
      map_.results.push_back(hold(operands_.output_as(output, dtype), Access::Write));
    }
    for (const auto& [index, value] : formula_.tests) {
      const c10::IValue& argument = call_.arguments[index];
      map_.options.push_back(value.isNone() ? is_absent(argument) : argument == value);
    }
    if (!launch_map(formula_.kernel, map_)) return false;
    operands_.write_back();
    return true;
  }

  Call& call_;
  const Formula& formula_;
  const at::ScalarType dtype_;
  Operands operands_;
  Map map_;
  c10::SmallVector<at::Tensor, 6> held_;
};

Formula::Formula(py::handle linked)
    : kernel(linked.attr("way").attr("function").cast<std::string>()),
      dtypes(read_dtypes(linked.attr("dtypes"))),
      widens(linked.attr("way").attr("widens").cast<bool>()) {
  const py::object way = linked.attr("way");
  const auto position = [&](py::handle name) {
    return linked.attr("arguments").attr("index")(name).cast<size_t>();
  };
  for (const py::handle name : way.attr("tensors")) tensors.push_back(position(name));
  for (const py::handle name : way.attr("numbers")) numbers.push_back(position(name));
  for (const py::handle test : way.attr("tests")) {
    tests.emplace_back(position(test[py::int_(0)]), to_plain_value(test[py::int_(1)]));
  }
}

bool Formula::serve(Call& call, Tally&) const {
  const std::optional<at::ScalarType> dtype = call.computing_dtype();
  return dtype && dtypes[static_cast<size_t>(*dtype)] && FormulaCall(call, *this, *dtype).run();
}

}  // namespace

std::unique_ptr<Way> make_formula(py::handle linked) {
  return std::make_unique<Formula>(linked);
}

}  // namespace bridge
