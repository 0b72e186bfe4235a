// A schema entry, and the overloads that it is registered for. See _runtime/operator.py.
#pragma once

#include <torch/csrc/utils/pybind.h>

#include <bitset>

#include "device_kernel.h"
#include "fallback.h"
#include "signature.h"

namespace bridge {

enum class Promotion { None, Common, Float };
enum class OutDType { Exact, Cast, Any };
enum class FormKind { Functional, InPlace, Out, Mutating };

// Null objects stand for None, so that they can be tested without the GIL.
struct Operator {
  std::unique_ptr<const DeviceKernel> device_kernel;
  py::object kernel;
  py::object function;
  py::object output;
  std::optional<FallbackMode> fallback;

  // The keyword-only parameters that the kernel declares, in this order.
  py::object keywords;
  bool takes_out = false;
  bool takes_generator = false;
  bool takes_result_dtype = false;

  bool pointwise = false;
  Promotion promotion = Promotion::None;
  std::vector<size_t> operands;
  std::vector<size_t> same_dtype;
  std::bitset<c10::NumScalarTypes> dtypes;
  bool widen = true;
  bool inplace_safe = false;
  OutDType out_dtype = OutDType::Exact;

  bool is_operand(size_t index) const { return std::ranges::count(operands, index); }
};

struct Form {
  const Operator& op;
  FormKind kind;
  Signature signature;
};

// Registers the forms of an `Operator`. If this PyTorch lacks one of them or has changed its
// arguments, it registers none and returns false.
bool register_operator(py::handle spec, py::object function, const py::tuple& keywords,
                       const std::vector<at::ScalarType>& dtypes, py::handle linked_kernel);

}  // namespace bridge
