#pragma once

#include <torch/library.h>

#include <map>

namespace bridge {

// Dispatch keys that have already handled a call by the time its kernel runs, and must not handle
// the operators that the kernel calls.
constexpr c10::DispatchKeySet kKeysAboveKernels =
    c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;

// Registrations last as long as their library, so libraries are never destroyed.
inline torch::Library& implementations(const std::string& name_space, c10::DispatchKey key) {
  static auto* libraries = new std::map<std::pair<std::string, c10::DispatchKey>, torch::Library>();
  return libraries
      ->try_emplace({name_space, key}, torch::Library::IMPL, name_space, key, __FILE__, __LINE__)
      .first->second;
}

inline torch::Library& aten_implementations() {
  return implementations("aten", c10::DispatchKey::PrivateUse1);
}

template <class Kernel>
void register_boxed(const std::string& overload, c10::DispatchKey key,
                    std::unique_ptr<Kernel> kernel) {
  implementations(overload.substr(0, overload.find("::")), key)
      .impl(overload.c_str(), torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
}

}  // namespace bridge
