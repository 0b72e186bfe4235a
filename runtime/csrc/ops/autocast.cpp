#include "autocast.h"

#include <span>

#include "../device/backend.h"
#include "../device/library.h"
#include "signature.h"

// From ATen/autocast_mode.h, which includes every operator's header and is slow to compile.
namespace at::autocast {
TORCH_API at::ScalarType get_autocast_dtype(at::DeviceType device_type);
TORCH_API Tensor cached_cast(at::ScalarType to_type, const Tensor& arg,
                             c10::DeviceType device_type);
}  // namespace at::autocast

namespace bridge {
namespace {

constexpr auto kAutocastKey = c10::DispatchKey::AutocastPrivateUse1;

enum class Policy { LowerPrecision, Float32, Float32Result, Promote, Banned };

bool is_eligible(const at::Tensor& tensor) {
  return tensor.is_privateuseone() && tensor.is_floating_point() &&
         tensor.scalar_type() != at::kDouble;
}

class AutocastKernel final : public c10::OperatorKernel {
 public:
  AutocastKernel(Policy policy, std::string advice) : policy_(policy), advice_(std::move(advice)) {}

  void operator()(const c10::OperatorHandle& overload, c10::DispatchKeySet,
                  torch::jit::Stack* stack) const {
    TORCH_CHECK(policy_ != Policy::Banned, overload.operator_name(), " is unsafe to autocast. ",
                "Call it in a region with torch.autocast('", backend().name, "', enabled=False)",
                advice_.empty() ? "" : ", or ", advice_, ".");
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(kAutocastKey);
    const auto& parameters = overload.schema().arguments();
    const std::span arguments(stack->end() - std::ssize(parameters), stack->end());
    if (policy_ == Policy::Float32Result) {
      const auto is_dtype = [](const c10::Argument& each) {
        return value_type(each.real_type()) == ValueType::DType;
      };
      c10::IValue& dtype =
          arguments[std::ranges::find_if(parameters, is_dtype) - parameters.begin()];
      if (dtype.isNone() && is_eligible(arguments[0].toTensor())) dtype = at::kFloat;
    } else {
      const at::ScalarType dtype = target_dtype(arguments);
      for (size_t index = 0; index < arguments.size(); ++index) {
        // A cast makes a copy, so an argument that is mutated or viewed must not be cast.
        if (parameters[index].alias_info()) continue;
        arguments[index] = map_tensors(arguments[index], [&](const at::Tensor& tensor) {
          return at::autocast::cached_cast(dtype, tensor, kDeviceType);
        });
      }
    }
    overload.callBoxed(stack);
  }

 private:
  at::ScalarType target_dtype(std::span<c10::IValue> arguments) const {
    if (policy_ == Policy::Float32) return at::kFloat;
    at::ScalarType dtype = at::autocast::get_autocast_dtype(kDeviceType);
    if (policy_ == Policy::LowerPrecision) return dtype;
    for (const c10::IValue& argument : arguments) {
      for_each_tensor(argument, [&](const at::Tensor& tensor) {
        if (is_eligible(tensor) && tensor.scalar_type() != dtype) dtype = at::kFloat;
      });
    }
    return dtype;
  }

  Policy policy_;
  std::string advice_;
};

void set_policy(const std::string& overload, Policy policy, const std::string& advice = "") {
  register_boxed(overload, kAutocastKey, std::make_unique<AutocastKernel>(policy, advice));
}

}  // namespace

void set_autocast_policy(const std::string& overload, const std::string& policy,
                         const std::string& advice) {
  static const std::map<std::string, Policy> policies{{"lower_precision", Policy::LowerPrecision},
                                                      {"fp32", Policy::Float32},
                                                      {"promote", Policy::Promote},
                                                      {"banned", Policy::Banned}};
  TORCH_CHECK_VALUE(policies.contains(policy), "Unknown autocast policy '", policy, "'");
  set_policy(overload, policies.at(policy), advice);
}

void register_default_autocast(const std::vector<std::string>& skipped) {
  static constexpr std::pair<const char*, Policy> kDefaults[] = {
#include "autocast_policies.inc"
  };
  implementations("_", kAutocastKey).fallback(torch::CppFunction::makeFallthrough());
  for (const auto& [overload, policy] : kDefaults) {
    if (!std::ranges::count(skipped, overload)) set_policy(overload, policy);
  }
}

}  // namespace bridge
