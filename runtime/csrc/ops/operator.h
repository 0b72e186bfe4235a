// An operator, its ways, and the overloads that it is registered for. See ops/operator.py.
#pragma once

#include "signature.h"
#include "way.h"

namespace bridge {

enum class Promotion { None, Common, Float };
enum class OutDType { Exact, Cast, Any };
enum class FormKind { Functional, InPlace, Out, Mutating };

struct Operator {
  std::vector<std::unique_ptr<Way>> ways;  // in the order in which they are tried
  py::object output;                       // null for None

  bool pointwise = false;
  Promotion promotion = Promotion::None;
  std::vector<size_t> operands;
  std::vector<size_t> same_dtype;
  OutDType out_dtype = OutDType::Exact;

  bool is_operand(size_t index) const { return std::ranges::count(operands, index); }
};

struct RememberedResults;

struct Form {
  Form(const Operator& op, FormKind kind, Signature signature);

  const Operator& op;
  FormKind kind;
  Signature signature;
  std::vector<Tally*> tallies;                    // one for each way
  std::shared_ptr<RememberedResults> remembered;  // null if the contract has nothing to say
};

// Registers the forms of an `Operator`. If this PyTorch lacks one of them or has changed its
// arguments, it registers none and returns false.
bool register_operator(py::handle spec, py::iterable linked_ways);

}  // namespace bridge
