// What PyTorch fixes about an operator, whoever computes it. It mirrors ops/contract.py.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

using Names = std::vector<std::string>;

// Null objects stand for None, so that they can be tested without the GIL.
inline py::object null_if_none(py::object value) {
  return value.is_none() ? py::object() : value;
}

struct Contract {
  Names on_host, scalars_on_host, mutates, same_dtype, wraps, may_overlap, apart, enables_writes;
  bool compares = false;
  bool writes_expanded = false;
  std::optional<std::string> warns_if_expanded;
  bool keeps_out_shape = false;
  bool structured = true;
  bool has_rules = false;
  bool uses_pytorch_meta = true;
  py::object prologue;
  py::object on_cpu;
};

// Takes Python `Contract` objects, at import. The argument names in `usual` apply to all operators.
void register_contracts(py::handle usual, py::iterable contracts);

const Contract& usual_contract();
// By qualified overload name. An overload with none stated gets the defaults.
const Contract& contract_of(const std::string& overload);

}  // namespace bridge
