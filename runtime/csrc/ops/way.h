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

  // Fills in the call's results. To decline, it leaves the call unchanged and returns false, and
  // the next way is tried. `tally` is this way's counter, which the caller increments.
  virtual bool serve(Call& call, Tally& tally) const = 0;
  // False for the CPU fallback: PyTorch's own kernel checks the arguments and shapes the results.
  virtual bool needs_plan() const { return true; }
  virtual bool asks_for_generator() const { return false; }

  // For a way to call once it has accepted the call, and before it writes anything.
  void check_determinism(const Call& call) const;

  bool deterministic = true;
  std::string kind;  // the kind under which its calls are counted
  py::object spec;   // the Python object that describes the way
};

// `linked` is the object that ops/linking.py builds for a way.
std::unique_ptr<Way> make_device_kernel(py::handle linked);
std::unique_ptr<Way> make_formula(py::handle linked);
std::unique_ptr<Way> make_launcher(py::handle linked);
std::unique_ptr<Way> make_numpy_kernel(py::handle linked);
std::unique_ptr<Way> make_torch_function(py::handle linked);
std::unique_ptr<Way> make_cpu_fallback(py::handle linked);

}  // namespace bridge
