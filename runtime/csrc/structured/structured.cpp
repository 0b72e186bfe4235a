// This calls ATen's C++ meta functions by name. Dispatching to the Meta key would give the same
// answers, but Python functions replace most of that key's kernels and take 70 times as long as a
// small operator.
#include "structured.h"

#include <ATen/core/boxing/impl/make_boxed_from_unboxed_functor.h>

#include <unordered_map>

#include "structured_headers.inc"

namespace bridge {
namespace {

// ATen's unboxing consumes the IValue, so it is given a copy.
template <class T>
struct Unboxed {
  using Unbox = c10::impl::ivalue_to_arg<std::decay_t<T>, true>;
  explicit Unboxed(const c10::IValue& boxed) : copy(boxed) {}
  decltype(auto) get() { return Unbox::call(copy); }
  c10::IValue copy;
};

template <class T>
  requires std::is_same_v<std::decay_t<T>, at::Tensor>
struct Unboxed<T> {
  explicit Unboxed(const c10::IValue& boxed) : boxed(boxed) {}
  at::Tensor& get() { return const_cast<at::Tensor&>(boxed.toTensor()); }
  const c10::IValue& boxed;
};

void collect(MetaResults& results, at::Tensor tensor) {
  results.push_back(std::move(tensor));
}

template <class... Tensors>
void collect(MetaResults& results, const std::tuple<Tensors...>& tensors) {
  std::apply([&](const auto&... tensor) { (collect(results, tensor), ...); }, tensors);
}

template <class Signature>
struct Invoker;

template <class Result, class... Arguments>
struct Invoker<Result(Arguments...)> {
  static void invoke(void (*function)(), const c10::IValue* arguments, MetaResults& results) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      const auto typed = reinterpret_cast<Result (*)(Arguments...)>(function);
      collect(results, typed(Unboxed<Arguments>(arguments[I]).get()...));
    }(std::index_sequence_for<Arguments...>());
  }
};

#define STRUCTURED(NAME, FUNCTIONAL, CHECKED_BY, HOST_SCALARS, OVERLOAD, META)               \
  {NAME,                                                                                     \
   {FUNCTIONAL, CHECKED_BY, HOST_SCALARS,                                                    \
    reinterpret_cast<void (*)()>(static_cast<at::_ops::OVERLOAD::schema*>(&at::meta::META)), \
    &Invoker<at::_ops::OVERLOAD::schema>::invoke}},

struct Row {
  std::string_view name;
  Structured structured;
};

const Row kRows[] = {
#include "structured_table.inc"
};

}  // namespace

MetaResults Structured::run(const c10::IValue* arguments) const {
  MetaResults results;
  try {
    invoke(function, arguments, results);
  } catch (const c10::NotImplementedError& error) {
    // If an output's strides do not suit its kernels, ATen makes every check, computes into a
    // temporary and copies that to the output. Here the temporary is a meta tensor, so the copy
    // fails, but the checks are all that was wanted.
    if (error.msg().find("Cannot copy out of meta tensor") == std::string::npos) throw;
  }
  return results;
}

const Structured* find_structured(std::string_view name) {
  static const auto* by_name = [] {
    auto* index = new std::unordered_map<std::string_view, const Structured*>();
    for (const Row& row : kRows) index->emplace(row.name, &row.structured);
    return index;
  }();
  const auto found = by_name->find(name);
  return found == by_name->end() ? nullptr : found->second;
}

}  // namespace bridge
