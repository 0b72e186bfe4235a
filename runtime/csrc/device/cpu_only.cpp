// Some of ATen's composite operators dereference data pointers without checking the device. If the
// host cannot address device memory, that would crash the process, so they are refused.
#include <ATen/core/dispatch/Dispatcher.h>

#include "backend.h"
#include "library.h"
#include "surfaces.h"

namespace bridge {
namespace {

constexpr std::string_view kCpuOnlyPrefixes[] = {
    "aten::_reshape_from_tensor",     "aten::_rowwise_prune",
    "aten::_saturate_weight_to_fp16", "aten::_sobol_engine_",
    "aten::choose_qparams_optimized", "aten::fbgemm_"};

void refuse_device_tensors(const c10::OperatorHandle& overload, torch::jit::Stack*) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, overload.operator_name(), " reads its tensors on the host, ",
                              "which cannot address ", backend().name,
                              " memory. Move them with .cpu() first.");
}

}  // namespace

void register_cpu_only_operators() {
  if (host_addressable()) return;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    const auto matches = [&](std::string_view prefix) { return name.name.starts_with(prefix); };
    if (std::ranges::none_of(kCpuOnlyPrefixes, matches)) continue;
    aten_implementations().impl(
        c10::toString(name).c_str(),
        torch::CppFunction::makeFromBoxedFunction<&refuse_device_tensors>());
  }
}

}  // namespace bridge
