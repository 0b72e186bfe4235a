#include "contract_results.h"

#include <ATen/record_function.h>

#include <bit>

#include "../device/fork_safe_mutex.h"
#include "python_values.h"

namespace bridge {

// Everything about a call that a contract's rules can depend on, as a hash key.
class CallKey {
 public:
  explicit CallKey(const Call& call) {
    add(c10::get_default_dtype_as_scalartype());
    for (const c10::IValue& input : call.inputs()) add_value(input);
    for (const c10::IValue& out : call.arguments.slice(call.signature.input_count)) {
      add(out.toTensor().scalar_type());
    }
  }

  bool operator==(const CallKey& other) const { return words_ == other.words_; }
  size_t hash() const {
    uint64_t hash = 0;
    for (const int64_t word : words_) hash = (std::rotl(hash, 5) ^ word) * 0x517cc1b727220a95;
    return hash;
  }

 private:
  enum class Tag { None = -1, Other = -2, List = -3, Text = -4, Number = -5, Tensor = -6 };

  void add(auto word) { words_.push_back(static_cast<int64_t>(word)); }

  void add_number(const at::Scalar& number) {
    add(Tag::Number);
    add(number.type());
    if (number.isIntegral(/*includeBool=*/true)) {
      return number.type() == at::kUInt64 ? add(number.toUInt64()) : add(number.toLong());
    }
    add(std::bit_cast<int64_t>(number.toComplexDouble().real()));
    add(std::bit_cast<int64_t>(number.toComplexDouble().imag()));
  }

  void add_tensor(const at::Tensor& tensor) {
    if (!tensor.defined()) return add(Tag::None);
    add(Tag::Tensor);
    add(tensor.scalar_type());
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return add_number(tensor.item());
    add(tensor.dim());
    words_.append(tensor.sizes().begin(), tensor.sizes().end());
    words_.append(tensor.strides().begin(), tensor.strides().end());
  }

  void add_value(const c10::IValue& value) {
    if (value.isTensor()) return add_tensor(value.toTensor());
    if (value.isScalar()) return add_number(value.toScalar());
    if (value.isList()) {
      add(Tag::List);
      add(value.toListRef().size());
      for (const c10::IValue& item : value.toListRef()) add_value(item);
    } else if (value.isString()) {
      add(Tag::Text);
      for (const unsigned char letter : value.toStringRef()) add(letter);
    } else {
      add(value.isNone() ? Tag::None : Tag::Other);
    }
  }

  c10::SmallVector<int64_t, 64> words_;
};

struct HashOfKey {
  size_t operator()(const CallKey& key) const { return key.hash(); }
};

using Answers = std::unordered_map<CallKey, std::shared_ptr<const Outputs>, HashOfKey>;

struct RememberedResults {
  Answers answers;
};

namespace {

constexpr size_t kMostAnswers = 512;

ForkSafeMutex& answers_mutex = *new ForkSafeMutex();
py::handle plan_in_python;

Output read_rule(py::handle rule) {
  Output output;
  if (rule.is_none()) {
    output.absent = true;
    return output;
  }
  if (py::isinstance<py::list>(rule)) {
    for (const py::handle item : rule) output.items.push_back(read_rule(item));
    return output;
  }
  using Shape = std::vector<std::optional<int64_t>>;
  const auto [shape, dtype, layout] =
      rule.cast<std::tuple<std::optional<Shape>, std::optional<at::ScalarType>, py::object>>();
  if (shape) {
    auto& sizes =
        std::ranges::count(*shape, std::optional<int64_t>()) ? output.outline : output.sizes;
    sizes.emplace();
    for (const auto& size : *shape) sizes->push_back(size.value_or(kAnySize));
  }
  output.dtype = dtype;
  if (THPMemoryFormat_Check(layout.ptr())) {
    output.format = layout.cast<at::MemoryFormat>();
  } else if (!layout.is_none()) {
    output.layout = layout.cast<at::Tensor>();
  }
  return output;
}

Outputs ask_python(const Call& call) {
  // Profilers and dispatch modes must not see the operators that are called to work out a shape.
  const at::DisableRecordFunctionGuard unrecorded;
  const c10::impl::ExcludeDispatchKeyGuard no_modes(c10::python_ks);
  const py::gil_scoped_acquire gil;
  py::list inputs, outs;
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    const c10::IValue& value = call.arguments[index];
    const ValueType type = call.signature.parameters[index].type;
    if (index >= call.signature.input_count) {
      outs.append(value.toTensor().scalar_type());
    } else if (type == ValueType::Generator) {
      inputs.append(py::none());
    } else {
      inputs.append(from_torch_value(without_data(value), type, /*unwrap_numbers=*/false));
    }
  }
  return read_rules(plan_in_python(call.signature.name, inputs, outs));
}

}  // namespace

void initialize_contract_results(py::object plan_results) {
  plan_in_python = plan_results.release();
}

std::shared_ptr<RememberedResults> new_remembered_results(const Signature& signature) {
  const Contract& contract = signature.contract;
  const bool asks_meta = signature.is_aten && !signature.structured && contract.uses_pytorch_meta;
  return contract.has_rules || asks_meta ? std::make_shared<RememberedResults>() : nullptr;
}

std::shared_ptr<const Outputs> contract_results(const Call& call, RememberedResults& remembered) {
  CallKey key(call);
  {
    const std::lock_guard lock(answers_mutex);
    const auto found = remembered.answers.find(key);
    if (found != remembered.answers.end()) return found->second;
  }
  auto answer = std::make_shared<const Outputs>(ask_python(call));
  // Declared before the lock, so that it is destroyed after unlocking: freeing a tensor can take
  // the GIL.
  Answers forgotten;
  const std::lock_guard lock(answers_mutex);
  if (remembered.answers.size() >= kMostAnswers) forgotten.swap(remembered.answers);
  remembered.answers.try_emplace(std::move(key), answer);
  return answer;
}

Outputs read_rules(py::handle rules) {
  Outputs outputs;
  for (const py::handle rule : rules) outputs.push_back(read_rule(rule));
  return outputs;
}

}  // namespace bridge
