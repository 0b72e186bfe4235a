// What an operator's contract says of one call's results. See ops/results.py.
//
// The answer is worked out in Python on meta tensors, which can take a millisecond. So each
// overload caches its answers, by the shapes, dtypes and numbers of the arguments.
#pragma once

#include "call.h"

namespace bridge {

// Takes `plan_results(overload, inputs, outs)`.
void initialize_contract_results(py::object plan_results);

// An empty cache of answers. Null if the overload has no rules and no Python meta kernel to ask.
std::shared_ptr<RememberedResults> new_remembered_results(const Signature& signature);

// Raises for arguments that the contract refuses. There may be fewer outputs than results.
std::shared_ptr<const Outputs> contract_results(const Call& call, RememberedResults& remembered);

// Converts a tuple of Python `Output` rules. It needs the GIL.
Outputs read_rules(py::handle rules);

}  // namespace bridge
