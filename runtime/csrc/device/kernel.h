// Generated kernels, and the host's side of a launch, which is the same for all of them.
#pragma once

#include <c10/core/Scalar.h>
#include <c10/util/SmallVector.h>

#include <array>
#include <atomic>
#include <unordered_map>

#include "faults.h"

namespace bridge {

// A kernel's type variables are T, U, V and Real, as in kernels/declaration.py.
constexpr size_t kTypeVariables = 4;
constexpr size_t kReal = 3;
using Types = std::array<at::ScalarType, kTypeVariables>;

struct KernelParameter {
  enum class Kind { Tensor, Index, Number, Option, Fault };

  std::string name;
  Kind kind;
  bool is_written;
  std::optional<size_t> variable;
  at::ScalarType dtype;  // of a tensor or a number whose type is not a variable
  size_t count;          // the capacity of a list parameter, or else 0
};

struct Declaration {
  std::vector<KernelParameter> parameters;
  std::array<std::vector<at::ScalarType>, kTypeVariables> dtypes;  // what each variable may be
  std::array<bool, kTypeVariables> takes_bits{};
};

class Kernel {
 public:
  // Set by ops/python_kernels.cpp, and both call Python. `build` returns nullopt if the device
  // declines the program.
  static inline Declaration (*declare)(const std::string& name) = nullptr;
  static inline std::optional<BgKernel> (*build)(const std::string& name, const Types& types,
                                                 uint32_t options, c10::DeviceIndex) = nullptr;

  // The name is `source.function`. Nothing is read or compiled before it is needed.
  explicit Kernel(std::string name) : name(std::move(name)) {}

  const Declaration& declaration();
  std::optional<BgKernel> variant(const Types& types, uint32_t options, c10::DeviceIndex device);

  const std::string name;

 private:
  std::atomic<const Declaration*> declaration_ = nullptr;
  std::unordered_map<uint64_t, std::optional<BgKernel>> variants_;
};

// Collects a kernel's arguments in declaration order, and queues the kernel on the current stream.
class Launch {
 public:
  // `dtype` is the type variable T. Without it, T is inferred from the tensors.
  explicit Launch(Kernel& kernel, std::optional<at::ScalarType> dtype = {});

  void add_tensor(BgMemory memory, size_t offset, at::ScalarType dtype);
  void add_no_tensor();
  void add_index(int64_t value);
  void add_indices(at::IntArrayRef values);
  void add_number(const at::Scalar& value);
  void add_option(bool is_set);
  void add_fault(const Fault& fault);
  bool is_complete() const { return position_ == declaration_.parameters.size(); }

  // Returns false, with nothing queued, if the kernel or the device lacks one of the dtypes.
  bool run(int64_t items);

 private:
  const KernelParameter& next(KernelParameter::Kind kind);
  bool settle_types();

  struct Number {
    size_t word;
    const KernelParameter* parameter;
    at::Scalar value;
  };

  Kernel& kernel_;
  const Declaration& declaration_;
  size_t position_ = 0;
  Types types_;
  bool has_float64_ = false;
  bool may_fault_ = false;
  uint32_t options_ = 0;
  int option_count_ = 0;
  c10::SmallVector<BgMemory, 12> buffers_;
  c10::SmallVector<int64_t, 64> words_{0};  // the first is the count of items
  c10::SmallVector<Number, 8> numbers_;     // they are encoded once their types are known
};

// Returns nullopt if the driver declines the program.
std::optional<BgKernel> compile_program(c10::DeviceIndex device, const BgProgram& program);

}  // namespace bridge
