// Running an operator on the CPU, when nothing on the device serves it.
#pragma once

#include "signature.h"

namespace bridge {

enum class FallbackMode { Allow, Warn, Error };

FallbackMode parse_fallback_mode(const std::string& name);
std::atomic<FallbackMode>& fallback_mode();

// `declined` is the dtype that the operator's kernel does not accept, if it has a kernel.
void run_on_cpu(const c10::OperatorHandle& overload, const Signature& signature,
                torch::jit::Stack* stack, std::optional<FallbackMode> mode = std::nullopt,
                std::optional<at::ScalarType> declined = std::nullopt);

void register_fallback();

}  // namespace bridge
