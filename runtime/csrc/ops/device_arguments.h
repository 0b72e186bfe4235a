// The arguments of a hand-written device kernel, before they become C's values or Python's.
#pragma once

#include "../device/layouts.h"
#include "signature.h"

namespace bridge {

// The BgTensor that a kernel gets, with the tensor or packed copy that keeps its pointers valid.
struct Described {
  Described(const at::Tensor& tensor, Access access);
  explicit Described(std::shared_ptr<const Packed> copy);

  at::Tensor dense;
  std::shared_ptr<const Packed> packed;
  BgTensor tensor;
};

// Allocates a result whose shape depends on the data, once the kernel knows the sizes.
using AllocateResult = std::function<const Described&(at::IntArrayRef)>;

struct DeviceArgument {
  enum class Kind { Value, Tensor, Tensors, OpenResult, NumberResult };

  Kind kind;
  ValueType type = ValueType::Other;
  // The value of a Value. For a NumberResult, a zero of the declared type, which the call replaces.
  c10::IValue value{};
  c10::SmallVector<std::optional<Described>, 1> tensors{};  // nullopt for None
  AllocateResult allocate{};
};

using DeviceArguments = c10::SmallVector<DeviceArgument, 8>;

// A function in the driver's library, or in Python.
class DeviceFunction {
 public:
  virtual ~DeviceFunction() = default;
  // Calls it for the current stream. Returns false if it declines, and raises if it fails.
  virtual bool call(DeviceArguments& arguments, const std::string& overload) const = 0;

  std::string name;
};

// `linked` is the object that ops/linking.py builds for a device kernel.
std::unique_ptr<DeviceFunction> make_c_function(py::handle linked);
std::unique_ptr<DeviceFunction> make_python_function(py::handle linked);

}  // namespace bridge
