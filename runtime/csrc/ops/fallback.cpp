// ATen's stock cpu_fallback is not used: it changes strides, which some CPU kernels and their
// gradients depend on, loses batch norm's statistics, accepts mixed devices, and draws from the
// CPU's generator.
#include "fallback.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/_nested_tensor_size_native.h>
#include <ATen/ops/_nested_tensor_storage_offsets_native.h>
#include <ATen/ops/_nested_tensor_strides_native.h>
#include <c10/util/ScopeExit.h>

#include "../device/backend.h"
#include "../device/copies.h"
#include "../device/counters.h"
#include "../device/generator.h"
#include "../device/library.h"
#include "../device/staging.h"
#include "../device/storage.h"

namespace bridge {
namespace {

Counter& fallback_warnings = *new Counter();
ForkSafeMutex& signature_mutex = *new ForkSafeMutex();

[[noreturn]] void refuse_layout(const std::string& name) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "Sparse, quantized and nested tensors are not supported on ",
                              backend().name, " (in ", name, "). Keep such tensors on the CPU.");
}

// Convolution reaches a backend through overloads that the CPU does not have.
c10::OperatorHandle cpu_overload(const c10::OperatorHandle& overload, const std::string& name,
                                 torch::jit::Stack& arguments) {
  if (name == "aten::convolution_overrideable") {
    return c10::Dispatcher::singleton().findSchemaOrThrow("aten::convolution", "");
  }
  if (name == "aten::convolution_backward_overrideable") {
    const std::vector<int64_t> bias_sizes{arguments[0].toTensor().size(1)};
    arguments.insert(arguments.begin() + 3, bias_sizes);
    return c10::Dispatcher::singleton().findSchemaOrThrow("aten::convolution_backward", "");
  }
  return overload;
}

void exchange_states(at::Generator first, at::Generator second) {
  const std::scoped_lock lock(first.mutex(), second.mutex());
  const at::Tensor state = first.get_state();
  first.set_state(second.get_state());
  second.set_state(state);
}

void call_cpu_kernel(const c10::OperatorHandle& overload, const Signature& signature,
                     torch::jit::Stack& stack) {
  const auto call = [&] {
    overload.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
  };
  if (!overload.hasTag(at::Tag::nondeterministic_seeded) ||
      std::ranges::count(signature.parameters, ValueType::Generator, &Parameter::type)) {
    return call();
  }
  // It takes no generator, so the CPU's holds the device's state while it runs.
  const auto exchange = [drawn = draw_cpu_generator({})] {
    exchange_states(at::detail::getDefaultCPUGenerator(), drawn);
  };
  exchange();
  const auto restore = c10::make_scope_exit(exchange);
  call();
}

at::Tensor upload(const at::Tensor& host, const Signature& signature) {
  if (host.layout() != at::kStrided || host.is_quantized() || host.is_nested()) {
    refuse_layout(signature.name);
  }
  at::Tensor tensor = host.is_non_overlapping_and_dense()
                          ? new_tensor(host.sizes(), host.strides(), host.scalar_type())
                          : new_tensor(host.sizes(), host.scalar_type());
  copy_tensor(tensor, host);
  return tensor;
}

void run_staged(const c10::OperatorHandle& overload, const Signature& signature,
                Arguments arguments, torch::jit::Stack& results) {
  Staging staging;
  // An input that is also written stays one tensor, or the CPU would resize it as a mere out=.
  std::vector<std::pair<at::Tensor, at::Tensor>> mutated;
  const auto find_mutated = [&](const at::Tensor& tensor) {
    return std::ranges::find_if(mutated,
                                [&](const auto& pair) { return pair.first.is_same(tensor); });
  };
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!signature.parameters[index].mutated) continue;
    for_each_tensor(arguments[index], [&](const at::Tensor& tensor) {
      if (find_mutated(tensor) == mutated.end()) {
        mutated.emplace_back(tensor, staging.modify(tensor));
      }
    });
  }
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = signature.parameters[index];
    if (parameter.type == ValueType::Generator) {
      results.emplace_back(draw_cpu_generator(arguments[index].toOptional<at::Generator>()));
    } else if (arguments[index].isDevice()) {
      results.emplace_back(c10::Device(c10::kCPU));
    } else {
      results.push_back(map_tensors(arguments[index], [&](const at::Tensor& tensor) {
        const auto found = find_mutated(tensor);
        return found == mutated.end() ? staging.read(tensor) : found->second;
      }));
    }
  }
  const c10::OperatorHandle target = cpu_overload(overload, signature.name, results);
  TORCH_CHECK_NOT_IMPLEMENTED(target.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU),
                              signature.label(), " has no kernel on ", backend().name,
                              " for these arguments, and none on the CPU to fall back to.");
  call_cpu_kernel(target, signature, results);

  for (const auto& [tensor, host] : mutated) staging.commit(tensor, host);
  for (size_t index = 0; index < results.size(); ++index) {
    const Result& result = signature.results[index];
    if (result.alias_of && !result.is_view) {
      results[index] = arguments[*result.alias_of];
      continue;
    }
    results[index] = map_tensors(results[index], [&](const at::Tensor& host) {
      if (!result.is_view || !staging.mirrors(host)) return upload(host, signature);
      return view_of(arguments[*result.alias_of].toTensor(), host.scalar_type(), host.sizes(),
                     host.strides(), host.storage_offset());
    });
  }
}

const Signature& signature_of(const c10::OperatorHandle& overload) {
  // Batch norm updates these, though its schemas do not say so.
  static const std::vector<std::string> statistics{"running_mean", "running_var"};
  // By whole schema, since an operator can be removed and defined again.
  using ByName = decltype([](const c10::FunctionSchema& schema) {
    return std::hash<c10::OperatorName>()(schema.operator_name());
  });
  static auto* known = new std::unordered_map<c10::FunctionSchema, Signature, ByName>();
  const std::lock_guard lock(signature_mutex);
  const bool is_batch_norm = overload.schema().name().find("batch_norm") != std::string::npos;
  return known
      ->try_emplace(overload.schema(), overload, false,
                    is_batch_norm ? statistics : std::vector<std::string>())
      .first->second;
}

void fall_back(const c10::OperatorHandle& overload, torch::jit::Stack* stack) {
  run_on_cpu(overload, signature_of(overload), stack);
}

void refuse(const c10::OperatorHandle& overload, torch::jit::Stack*) {
  refuse_layout(c10::toString(overload.operator_name()));
}

}  // namespace

FallbackMode parse_fallback_mode(const std::string& name) {
  if (name == "allow") return FallbackMode::Allow;
  if (name == "warn") return FallbackMode::Warn;
  TORCH_CHECK_VALUE(name == "error", "Unknown fallback mode '", name, "'");
  return FallbackMode::Error;
}

std::atomic<FallbackMode>& fallback_mode() {
  static std::atomic<FallbackMode> mode = FallbackMode::Warn;
  return mode;
}

void run_on_cpu(const c10::OperatorHandle& overload, const Signature& signature,
                torch::jit::Stack* stack, std::optional<FallbackMode> own_mode,
                std::optional<at::ScalarType> declined) {
  const Arguments arguments = torch::jit::last(*stack, signature.parameters.size());
  const DeviceScope scope(common_device(signature, arguments));
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  const FallbackMode mode = own_mode.value_or(fallback_mode());
  const std::string label = signature.label();
  const std::string& device = backend().name;
  const auto missing = [&] {
    return c10::str(label, " has no kernel on ", device,
                    declined ? c10::str(" for '", *declined, "'") : "");
  };
  TORCH_CHECK_NOT_IMPLEMENTED(
      mode != FallbackMode::Error, missing(), ", and the fallback mode is 'error'. Add a kernel ",
      "under `ops` in the schema, or let it run on the CPU with ",
      own_mode ? "`fallback: allow` in its entry." : "torch." + device + ".fallback('allow').");

  torch::jit::Stack results;
  run_staged(overload, signature, arguments, results);
  torch::jit::drop(*stack, arguments.size());
  std::ranges::move(results, std::back_inserter(*stack));

  fallback_calls.add(label);
  if (mode == FallbackMode::Warn && fallback_warnings.add(label) == 1) {
    TORCH_WARN(missing(), ", so it runs on the CPU. torch.", device,
               ".fallback('allow') silences this, and 'error' forbids it.");
  }
}

void register_fallback() {
  using Key = c10::DispatchKey;
  implementations("_", Key::PrivateUse1)
      .fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back>());
  for (const Key key : {Key::SparsePrivateUse1, Key::SparseCsrPrivateUse1,
                        Key::QuantizedPrivateUse1, Key::NestedTensorPrivateUse1}) {
    implementations("_", key).fallback(torch::CppFunction::makeFromBoxedFunction<&refuse>());
  }
  // Autograd asks a new result for these where an exception would abort the process.
  torch::Library& nested = implementations("aten", Key::NestedTensorPrivateUse1);
  nested.impl("_nested_tensor_size", TORCH_FN(at::native::_nested_tensor_size));
  nested.impl("_nested_tensor_strides", TORCH_FN(at::native::_nested_tensor_strides));
  nested.impl("_nested_tensor_storage_offsets",
              TORCH_FN(at::native::_nested_tensor_storage_offsets));
}

}  // namespace bridge
