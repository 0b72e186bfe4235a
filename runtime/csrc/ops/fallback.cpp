// ATen's stock cpu_fallback is not used: it changes strides, which some CPU kernels and their
// gradients depend on, loses batch norm's statistics, accepts mixed devices, and draws from the
// CPU's generator.
#include "fallback.h"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/ScopeExit.h>

#include "../device/backend.h"
#include "../device/fork_safe_mutex.h"
#include "../device/generator.h"
#include "../device/library.h"
#include "../device/modes.h"
#include "../device/staging.h"
#include "../device/storage.h"
#include "python_values.h"
#include "refusals.h"
#include "sparse.h"
#include "sparse_staging.h"

namespace bridge {
namespace {

ForkSafeMutex& form_mutex = *new ForkSafeMutex();

// Calls the contract's `on_cpu`, which replaces a CPU kernel that is missing or wrong.
void call_on_cpu_rule(const Signature& signature, torch::jit::Stack& stack) {
  const py::gil_scoped_acquire gil;
  const py::tuple arguments = torch_arguments(signature, stack, /*unwrap_numbers=*/false);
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

// The key that the dispatcher would choose if these tensors lay on the CPU.
c10::DispatchKey cpu_key_for(Arguments arguments) {
  c10::DispatchKeySet keys;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) { keys = keys | tensor.key_set(); });
  }
  if (keys.has_any(c10::sparse_csr_ks)) return c10::DispatchKey::SparseCsrCPU;
  return keys.has_any(c10::sparse_ks) ? c10::DispatchKey::SparseCPU : c10::DispatchKey::CPU;
}

bool takes_sparse(Arguments arguments) {
  return cpu_key_for(arguments) != c10::DispatchKey::CPU;
}

void call_cpu_kernel(const c10::OperatorHandle& overload, const Signature& signature,
                     torch::jit::Stack& stack) {
  const c10::DispatchKey key = cpu_key_for(stack);
  if (signature.contract.on_cpu && key == c10::DispatchKey::CPU) {
    return call_on_cpu_rule(signature, stack);
  }
  TORCH_CHECK_NOT_IMPLEMENTED(overload.hasComputedKernelForDispatchKey(key), signature.label(),
                              " has no kernel on ", backend().name,
                              " for these arguments, and none on the CPU to fall back to.");
  const auto call = [&] { overload.redispatchBoxed(c10::DispatchKeySet(key), &stack); };
  if (!overload.hasTag(at::Tag::nondeterministic_seeded) ||
      std::ranges::count(signature.parameters, ValueType::Generator, &Parameter::type)) {
    return call();
  }
  // The operator is random but takes no generator. So the CPU's default generator is given a state
  // drawn from the device's for the length of the call.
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
  return upload_dense(host);
}

void run_staged(const c10::OperatorHandle& overload, const Signature& signature,
                Arguments arguments, torch::jit::Stack& results) {
  Staging staging;
  SparseStaging sparse(staging);
  // A tensor that is passed both as an input and as a mutated argument is staged as one host
  // tensor. Otherwise the CPU kernel would not see that its out= is an input, and would resize it.
  std::vector<std::pair<at::Tensor, at::Tensor>> mutated;
  const auto find_mutated = [&](const at::Tensor& tensor) {
    return std::ranges::find_if(mutated,
                                [&](const auto& pair) { return pair.first.is_same(tensor); });
  };
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!signature.parameters[index].mutated) continue;
    for_each_tensor(arguments[index], [&](const at::Tensor& tensor) {
      if (find_mutated(tensor) != mutated.end()) return;
      mutated.emplace_back(
          tensor, is_sparse(tensor) ? sparse.stage(tensor, Access::Write) : staging.modify(tensor));
    });
  }
  // A sparse product saves what its backward needs only if an operand requires a gradient.
  const bool shows_gradients = at::GradMode::is_enabled() && takes_sparse(arguments);
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = signature.parameters[index];
    if (parameter.type == ValueType::Generator) {
      results.emplace_back(draw_cpu_generator(arguments[index].toOptional<at::Generator>()));
    } else if (arguments[index].isDevice()) {
      results.emplace_back(c10::Device(c10::kCPU));
    } else {
      results.push_back(map_tensors(arguments[index], [&](const at::Tensor& tensor) {
        const auto found = find_mutated(tensor);
        if (found != mutated.end()) return found->second;
        at::Tensor host =
            is_sparse(tensor) ? sparse.stage(tensor, Access::Read) : staging.read(tensor);
        if (shows_gradients && tensor.requires_grad()) host.set_requires_grad(true);
        return host;
      }));
    }
  }
  call_cpu_kernel(overload, signature, results);

  sparse.commit_members();
  for (const auto& [tensor, host] : mutated) {
    is_sparse(tensor) ? sparse.commit(tensor, host) : staging.commit(tensor, host);
  }
  for (size_t index = 0; index < results.size(); ++index) {
    const Result& result = signature.results[index];
    if (result.alias_of && !result.is_view) {
      results[index] = arguments[*result.alias_of];
      continue;
    }
    results[index] = map_tensors(results[index], [&](const at::Tensor& host) {
      if (is_sparse(host)) return sparse.upload(host);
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
    // No entry can serve a sparse call, so the error must not suggest adding one.
    const bool is_for_sparse =
        takes_sparse(call.arguments) || converts_to_sparse(call.overload.operator_name().name);
    if (is_for_sparse) call.declined_for = "sparse tensors";
    const auto missing = [&] {
      if (call.declined_for) {
        return c10::str(tally.name, " has no kernel on ", device, " for ", call.declined_for);
      }
      const auto declined = call.op.ways.size() > 1 ? call.deciding_dtype() : std::nullopt;
      return c10::str(tally.name, " has no kernel on ", device,
                      declined ? c10::str(" for '", *declined, "'") : "");
    };
    TORCH_CHECK_NOT_IMPLEMENTED(
        mode != Mode::Error, missing(), ", and the fallback mode is 'error'. ",
        is_for_sparse ? "Let" : "Add a kernel under `ops` in the schema, or let",
        " it run on the CPU with ",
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

}  // namespace

void fall_back(const c10::OperatorHandle& overload, torch::jit::Stack* stack) {
  serve(form_of(overload), overload, stack);
}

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
