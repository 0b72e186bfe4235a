#include "operator.h"

#include "../device/library.h"
#include "call.h"
#include "observer.h"

namespace bridge {
namespace {

using Names = std::vector<std::string>;

class FormKernel final : public c10::OperatorKernel {
 public:
  explicit FormKernel(const Form& form) : form_(form) {}
  void operator()(const c10::OperatorHandle& overload, c10::DispatchKeySet,
                  torch::jit::Stack* stack) const {
    if (is_observed.load(std::memory_order_relaxed)) return serve_observed(form_, overload, stack);
    serve(form_, overload, stack);
  }

 private:
  Form form_;
};

py::object null_if_none(py::object value) {
  return value.is_none() ? py::object() : value;
}

std::vector<size_t> positions(const Names& chosen, const Names& arguments) {
  std::vector<size_t> found;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (std::ranges::count(chosen, arguments[index])) found.push_back(index);
  }
  return found;
}

// The enumerator whose position is that of the attribute's value among `names`.
template <class Enum>
Enum choice(py::handle spec, const char* attribute, const Names& names) {
  const auto found = std::ranges::find(names, spec.attr(attribute).cast<std::string>());
  TORCH_CHECK_VALUE(found != names.end(), "Unknown value of ", attribute);
  return static_cast<Enum>(found - names.begin());
}

void read_spec(Operator& op, py::handle spec, const Names& arguments) {
  op.kernel = null_if_none(spec.attr("kernel"));
  op.output = null_if_none(spec.attr("output"));
  if (const py::object mode = null_if_none(spec.attr("fallback"))) {
    op.fallback = parse_fallback_mode(mode.cast<std::string>());
  }
  op.pointwise = spec.attr("pointwise").cast<bool>();
  op.promotion = choice<Promotion>(spec, "promote", {"none", "common", "float"});
  op.operands = positions(spec.attr("operands").cast<Names>(), arguments);
  op.same_dtype = positions(spec.attr("same_dtype").cast<Names>(), arguments);
  op.widen = spec.attr("widen").cast<bool>();
  op.inplace_safe = spec.attr("inplace_safe").cast<bool>();
  op.out_dtype = choice<OutDType>(spec, "out_dtype", {"exact", "cast", "any"});
}

}  // namespace

bool register_operator(py::handle spec, py::object function, const py::tuple& keywords,
                       const std::vector<at::ScalarType>& dtypes, py::handle linked_kernel) {
  const auto arguments = spec.attr("arguments").cast<Names>();
  auto op = std::make_unique<Operator>();
  read_spec(*op, spec, arguments);
  if (!linked_kernel.is_none()) op->device_kernel = std::make_unique<DeviceKernel>(linked_kernel);
  op->function = null_if_none(std::move(function));
  if (!keywords.empty()) op->keywords = keywords;
  op->takes_out = keywords.contains("out");
  op->takes_generator = keywords.contains("generator");
  op->takes_result_dtype = keywords.contains("result_dtype");
  for (const at::ScalarType dtype : dtypes) op->dtypes.set(static_cast<size_t>(dtype));

  std::vector<Form> forms;
  for (const auto& [attribute, kind] : {std::pair{"functional", FormKind::Functional},
                                        {"inplace", FormKind::InPlace},
                                        {"out", FormKind::Out},
                                        {"mutating", FormKind::Mutating}}) {
    if (spec.attr(attribute).is_none()) continue;
    const auto overload = find_overload(spec.attr(attribute).cast<std::string>());
    if (!overload) return false;
    Signature signature(*overload, op->pointwise, spec.attr("mutates").cast<Names>());
    if (kind == FormKind::Mutating) signature.input_count = signature.parameters.size();
    const auto inputs = c10::ArrayRef(signature.parameters).slice(0, signature.input_count);
    if (!std::ranges::equal(inputs, arguments, {}, &Parameter::name)) return false;
    forms.push_back({*op, kind, std::move(signature)});
  }
  // The forms refer to it for as long as the process lives.
  op.release();
  for (const Form& form : forms) {
    register_boxed(form.signature.name, c10::DispatchKey::PrivateUse1,
                   std::make_unique<FormKernel>(form));
  }
  return true;
}

}  // namespace bridge
