#include "contract.h"

namespace bridge {
namespace {

Contract& the_usual_contract = *new Contract();
auto& stated_contracts = *new std::unordered_map<std::string, const Contract*>();

Contract read_contract(py::handle spec) {
  const auto names = [&](const char* field) { return spec.attr(field).cast<Names>(); };
  const auto flag = [&](const char* field) { return spec.attr(field).cast<bool>(); };
  return {.on_host = names("on_host"),
          .scalars_on_host = names("scalars_on_host"),
          .mutates = names("mutates"),
          .same_dtype = names("same_dtype"),
          .wraps = names("wraps"),
          .may_overlap = names("may_overlap"),
          .apart = names("apart"),
          .enables_writes = names("enables_writes"),
          .compares = flag("compares"),
          .writes_expanded = flag("writes_expanded"),
          .warns_if_expanded = spec.attr("warns_if_expanded").cast<std::optional<std::string>>(),
          .keeps_out_shape = flag("keeps_out_shape"),
          .structured = flag("structured"),
          .has_rules = flag("has_rules"),
          .uses_pytorch_meta = flag("uses_pytorch_meta"),
          .prologue = null_if_none(spec.attr("prologue")),
          .on_cpu = null_if_none(spec.attr("on_cpu"))};
}

}  // namespace

void register_contracts(py::handle usual, py::iterable contracts) {
  the_usual_contract = read_contract(usual);
  for (const py::handle spec : contracts) {
    const auto* contract = new Contract(read_contract(spec));
    for (const auto& name : spec.attr("overloads").cast<Names>()) stated_contracts[name] = contract;
  }
}

const Contract& usual_contract() {
  return the_usual_contract;
}

const Contract& contract_of(const std::string& overload) {
  static const auto* unstated = new Contract();
  const auto found = stated_contracts.find(overload);
  return found == stated_contracts.end() ? *unstated : *found->second;
}

}  // namespace bridge
