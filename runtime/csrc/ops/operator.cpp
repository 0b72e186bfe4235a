#include "operator.h"

#include "../device/library.h"
#include "call.h"
#include "contract_results.h"
#include "observer.h"
#include "prologue.h"

namespace bridge {
namespace {

class FormKernel final : public c10::OperatorKernel {
 public:
  explicit FormKernel(const Form& form) : form_(form) {}
  void operator()(const c10::OperatorHandle& overload, c10::DispatchKeySet,
                  torch::jit::Stack* stack) const {
    if (form_.signature.contract.prologue && run_prologue(form_.signature, *stack)) return;
    if (is_observed.load(std::memory_order_relaxed)) return serve_observed(form_, overload, stack);
    serve(form_, overload, stack);
  }

 private:
  Form form_;
};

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
  op.output = null_if_none(spec.attr("output"));
  op.pointwise = spec.attr("pointwise").cast<bool>();
  op.promotion = choice<Promotion>(spec, "promote", {"none", "common", "float"});
  op.operands = positions(spec.attr("operands").cast<Names>(), arguments);
  op.same_dtype = positions(spec.attr("same_dtype").cast<Names>(), arguments);
  op.out_dtype = choice<OutDType>(spec, "out_dtype", {"exact", "cast", "any"});
}

std::unique_ptr<Way> make_way(py::handle linked) {
  static constexpr std::array kMakers{make_device_kernel, make_formula,        make_launcher,
                                      make_numpy_kernel,  make_torch_function, make_cpu_fallback};
  std::unique_ptr<Way> way = kMakers[choice<size_t>(
      linked, "runs", {"device", "formula", "launcher", "numpy", "torch", "cpu"})](linked);
  way->spec = linked.attr("way");
  way->deterministic = way->spec.attr("deterministic").cast<bool>();
  if (way->kind.empty()) way->kind = way->spec.attr("kind").cast<std::string>();
  return way;
}

}  // namespace

Form::Form(const Operator& op, FormKind kind, Signature given)
    : op(op),
      kind(kind),
      signature(std::move(given)),
      remembered(new_remembered_results(signature)) {
  if (kind == FormKind::Mutating) signature.input_count = signature.parameters.size();
  for (const auto& way : op.ways) {
    tallies.push_back(&tally_of(signature.label(), way->kind, static_cast<int>(tallies.size())));
  }
}

bool register_operator(py::handle spec, py::iterable linked_ways) {
  const auto arguments = spec.attr("arguments").cast<Names>();
  auto op = std::make_unique<Operator>();
  read_spec(*op, spec, arguments);
  for (const py::handle linked : linked_ways) op->ways.push_back(make_way(linked));

  std::vector<Form> forms;
  for (const auto& [attribute, kind] : {std::pair{"functional", FormKind::Functional},
                                        {"inplace", FormKind::InPlace},
                                        {"out", FormKind::Out},
                                        {"mutating", FormKind::Mutating}}) {
    if (spec.attr(attribute).is_none()) continue;
    const auto overload = find_overload(spec.attr(attribute).cast<std::string>());
    if (!overload) return false;
    const Signature& signature =
        forms
            .emplace_back(*op, kind,
                          Signature(*overload, op->pointwise, spec.attr("mutates").cast<Names>()))
            .signature;
    const auto inputs = c10::ArrayRef(signature.parameters).slice(0, signature.input_count);
    if (!std::ranges::equal(inputs, arguments, {}, &Parameter::name)) return false;
  }
  // Never destroyed: the registered forms refer to the operator for the life of the process.
  op.release();
  for (const Form& form : forms) {
    register_boxed(form.signature.name, c10::DispatchKey::PrivateUse1,
                   std::make_unique<FormKernel>(form));
  }
  return true;
}

}  // namespace bridge
