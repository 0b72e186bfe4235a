#pragma once

#include <torch/library.h>

namespace bridge {

// Keys that have had their say by the time a kernel runs, and must not act on its inner calls.
constexpr c10::DispatchKeySet kKeysAboveKernels =
    c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;

// Registrations last as long as their library, so libraries are never destroyed.
inline torch::Library& implementations(const std::string& name_space, c10::DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, name_space, key, __FILE__, __LINE__);
}

inline torch::Library& aten_implementations() {
  static torch::Library& library = implementations("aten", c10::DispatchKey::PrivateUse1);
  return library;
}

}  // namespace bridge
