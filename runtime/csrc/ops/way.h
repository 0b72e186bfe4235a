// One implementation of an operator. ops/ways.py describes each kind.
#pragma once

#include <bitset>

#include "../device/counters.h"
#include "contract.h"

namespace bridge {

struct Call;

using DTypes = std::bitset<c10::NumScalarTypes>;

inline DTypes read_dtypes(py::handle dtypes) {
  DTypes bits;
  for (const py::handle dtype : dtypes) bits.set(static_cast<size_t>(dtype.cast<at::ScalarType>()));
  return bits;
}

class Way {
 public:
  virtual ~Way() = default;

  // Fills in the call's results. Returns false, with the call as it was, to leave it to the next.
  // `tally` is where the caller counts this way.
  virtual bool serve(Call& call, Tally& tally) const = 0;
  // PyTorch's own kernel holds to the contract by itself.
  virtual bool needs_plan() const { return true; }
  virtual bool asks_for_generator() const { return false; }

  // For a way to call once it has accepted the call, and before it writes anything.
  void check_determinism(const Call& call) const;

  bool deterministic = true;
  std::string kind;  // under which it is counted
  py::object spec;   // the way in the table of operators
};

// Each takes what ops/linking.py makes of a way.
std::unique_ptr<Way> make_device_kernel(py::handle linked);
std::unique_ptr<Way> make_formula(py::handle linked);
std::unique_ptr<Way> make_launcher(py::handle linked);
std::unique_ptr<Way> make_numpy_kernel(py::handle linked);
std::unique_ptr<Way> make_torch_function(py::handle linked);
std::unique_ptr<Way> make_cpu_fallback(py::handle linked);

}  // namespace bridge
