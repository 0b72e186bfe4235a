// ATen's stock cpu_fallback is not used: it changes strides, which some CPU kernels and their
// gradients depend on, loses batch norm's statistics, accepts mixed devices, and draws from the
// CPU's generator.
#include "fallback.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>

#include "../device/backend.h"
#include "../device/copies.h"
#include "../device/fork_safe_mutex.h"
#include "../device/generator.h"
#include "../device/library.h"
#include "../device/modes.h"
#include "../device/staging.h"
#include "../device/storage.h"
#include "python_values.h"
#include "refusals.h"

namespace bridge {
namespace {

ForkSafeMutex& form_mutex = *new ForkSafeMutex();

// For an operator that the CPU has under another name, or gets wrong.
void call_stand_in(const Signature& signature, torch::jit::Stack& stack) {
  const py::gil_scoped_acquire gil;
  py::list arguments;
  for (size_t index = 0; index < stack.size(); ++index) {
    arguments.append(from_torch_value(stack[index], signature.parameters[index].type, false));
  }
  const py::object returned = signature.contract.on_cpu(*arguments);
  stack.clear();
  for (const py::handle result :
       signature.results.size() == 1 ? py::tuple(py::make_tuple(returned)) : py::tuple(returned)) {
    stack.emplace_back(result.is_none() ? at::Tensor() : result.cast<at::Tensor>());
  }
}

void exchange_states(at::Generator first, at::Generator second) {
  const std::scoped_lock lock(first.mutex(), second.mutex());
  const at::Tensor state = first.get_state();
  first.set_state(second.get_state());
  second.set_state(state);
}

void call_cpu_kernel(const c10::OperatorHandle& overload, const Signature& signature,
                     torch::jit::Stack& stack) {
  if (signature.contract.on_cpu) return call_stand_in(signature, stack);
  TORCH_CHECK_NOT_IMPLEMENTED(overload.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU),
                              signature.label(), " has no kernel on ", backend().name,
                              " for these arguments, and none on the CPU to fall back to.");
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
  call_cpu_kernel(overload, signature, results);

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

struct CpuFallback final : Way {
  bool needs_plan() const override { return false; }

  bool serve(Call& call, Tally& tally) const override {
    const Mode mode = own_mode.value_or(fallback_mode);
    const std::string& device = backend().name;
    const auto missing = [&] {
      if (call.declined_for) {
        return c10::str(tally.name, " has no kernel on ", device, " for ", call.declined_for);
      }
      const auto declined = call.op.ways.size() > 1 ? call.deciding_dtype() : std::nullopt;
      return c10::str(tally.name, " has no kernel on ", device,
                      declined ? c10::str(" for '", *declined, "'") : "");
    };
    TORCH_CHECK_NOT_IMPLEMENTED(
        mode != Mode::Error, missing(), ", and the fallback mode is 'error'. Add a kernel ",
        "under `ops` in the schema, or let it run on the CPU with ",
        own_mode ? "`fallback: allow` in its entry." : "torch." + device + ".fallback('allow').");
    run_staged(call.overload, call.signature, call.arguments, call.returned.emplace());
    if (mode == Mode::Warn && !tally.has_warned.exchange(true)) {
      TORCH_WARN(missing(), ", so it runs on the CPU. torch.", device,
                 ".fallback('allow') silences this, and 'error' forbids it.");
    }
    return true;
  }

  std::optional<Mode> own_mode;
};

// An operator with no entry has the CPU as its only way.
const Form& form_of(const c10::OperatorHandle& overload) {
  static const Operator* only_the_cpu = [] {
    auto* op = new Operator();
    op->ways.emplace_back(new CpuFallback())->kind = "fallback";
    return op;
  }();
  // By whole schema, since an operator can be removed and defined again.
  using ByName = decltype([](const c10::FunctionSchema& schema) {
    return std::hash<c10::OperatorName>()(schema.operator_name());
  });
  static auto* known = new std::unordered_map<c10::FunctionSchema, Form, ByName>();
  const std::lock_guard lock(form_mutex);
  const auto found = known->find(overload.schema());
  if (found != known->end()) return found->second;
  return known
      ->try_emplace(overload.schema(), *only_the_cpu, FormKind::Mutating,
                    Signature(overload, false, {}))
      .first->second;
}

void fall_back(const c10::OperatorHandle& overload, torch::jit::Stack* stack) {
  serve(form_of(overload), overload, stack);
}

}  // namespace

std::unique_ptr<Way> make_cpu_fallback(py::handle linked) {
  auto way = std::make_unique<CpuFallback>();
  if (const py::object mode = null_if_none(linked.attr("way").attr("mode"))) {
    way->own_mode = parse_mode(mode.cast<std::string>());
  }
  return way;
}

void register_fallback() {
  implementations("_", c10::DispatchKey::PrivateUse1)
      .fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back>());
}

}  // namespace bridge
