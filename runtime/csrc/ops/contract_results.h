// What an operator's contract says of one call's results. See ops/results.py.
//
// It is worked out in Python, on stand-ins that have no data, and that can take a millisecond. So
// each overload remembers the answers for the shapes, dtypes and numbers that it has met.
#pragma once

#include "call.h"

namespace bridge {

// Takes `plan_results(overload, inputs, outs)`.
void initialize_contract_results(py::object plan_results);

// Null if there is nothing to ask about this overload.
std::shared_ptr<RememberedResults> new_memory(const Signature& signature);

// Raises for arguments that the contract refuses. There may be fewer outputs than results.
std::shared_ptr<const Outputs> contract_results(const Call& call, RememberedResults& memory);

// From a tuple of `Output`s. It needs the GIL.
Outputs read_rules(py::handle rules);

}  // namespace bridge
