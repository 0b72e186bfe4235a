// Calling a device kernel that is written in C, with the values that driver.h declares.
#include <list>
#include <memory_resource>

#include "../device/generator.h"
#include "device_arguments.h"

namespace bridge {
namespace {

BgScalar c_scalar(const at::Scalar& value) {
  const c10::complex<double> number = value.toComplexDouble();
  int64_t integer = 0;
  if (value.isIntegral(/*includeBool=*/true)) {
    integer = value.type() == at::kUInt64 ? static_cast<int64_t>(value.toUInt64()) : value.toLong();
  }
  return {static_cast<BgDType>(value.type()), number.real(), number.imag(), integer};
}

at::Scalar from_c_scalar(const BgScalar& value) {
  switch (value.dtype) {
    case BG_BOOL:
      return value.integer != 0;
    case BG_INT64:
      return value.integer;
    case BG_UINT64:
      return static_cast<uint64_t>(value.integer);
    case BG_COMPLEX128:
      return c10::complex<double>(value.real, value.imag);
    default:
      return value.real;
  }
}

struct OpenResult : BgResult {
  explicit OpenResult(const AllocateResult& make) : BgResult{&allocate_in_c}, make(make) {}

  static const BgTensor* allocate_in_c(BgResult* result, const int64_t* sizes, int64_t ndim) {
    auto& self = *static_cast<OpenResult*>(result);
    try {
      return &self.make(at::IntArrayRef(sizes, static_cast<size_t>(ndim))).tensor;
    } catch (const std::exception&) {
      self.failure = std::current_exception();
      return nullptr;
    }
  }

  const AllocateResult& make;
  std::exception_ptr failure;
};

class CArguments {
 public:
  explicit CArguments(const DeviceArguments& arguments) {
    for (const DeviceArgument& argument : arguments) pointers_.push_back(convert(argument));
  }

  // One pointer to each argument's value. It is null for None.
  const void* const* data() const { return pointers_.data(); }

  void raise_if_allocation_failed() const {
    for (const OpenResult& result : open_results_) {
      if (result.failure) std::rethrow_exception(result.failure);
    }
  }

  c10::IValue number_at(size_t position, const DeviceArgument& result) const {
    const void* number = pointers_[position];
    if (result.type == ValueType::Scalar)
      return from_c_scalar(*static_cast<const BgScalar*>(number));
    if (result.value.isBool()) return *static_cast<const bool*>(number);
    if (result.value.isInt()) return *static_cast<const int64_t*>(number);
    return *static_cast<const double*>(number);
  }

 private:
  const void* convert(const DeviceArgument& argument) {
    const auto pointer_to = [](const std::optional<Described>& described) {
      return described ? &described->tensor : nullptr;
    };
    switch (argument.kind) {
      case DeviceArgument::Kind::Tensor:
        return pointer_to(argument.tensors[0]);
      case DeviceArgument::Kind::Tensors: {
        c10::SmallVector<const BgTensor*, 8> items;
        std::ranges::transform(argument.tensors, std::back_inserter(items), pointer_to);
        return keep(BgTensors{keep_all<const BgTensor*>(items), std::ssize(items)});
      }
      case DeviceArgument::Kind::OpenResult:
        return static_cast<BgResult*>(&open_results_.emplace_back(argument.allocate));
      default:
        return convert(argument.value, argument.type);
    }
  }

  const void* convert(const c10::IValue& value, ValueType type) {
    if (type == ValueType::Generator) return keep(draw_seed(value.toOptional<at::Generator>())[0]);
    if (value.isNone() || is_left_out(type)) return nullptr;
    if (type == ValueType::Scalar) return keep(c_scalar(value.toScalar()));
    if (type == ValueType::DType) {
      return keep(static_cast<BgDType>(stored_dtype(value.toScalarType())));
    }
    if (value.isBool()) return keep(value.toBool());
    if (value.isInt()) return keep(value.toInt());
    if (value.isDouble()) return keep(value.toDouble());
    if (value.isString()) return value.toStringRef().c_str();
    if (value.isDoubleList()) {
      const std::vector<double> items = value.toDoubleVector();
      return keep(BgFloats{keep_all<double>(items), std::ssize(items)});
    }
    at::DimVector items;
    for (const c10::IValue& item : value.toListRef()) items.push_back(item.toScalar().toLong());
    return keep(BgInts{keep_all<int64_t>(items), std::ssize(items)});
  }

  template <class T>
  const T* keep_all(c10::ArrayRef<T> values) {
    T* kept = std::pmr::polymorphic_allocator<T>(&memory_).allocate(values.size());
    std::ranges::copy(values, kept);
    return kept;
  }

  template <class T>
  const T* keep(const T& value) {
    return keep_all(c10::ArrayRef<T>(&value, 1));
  }

  std::array<std::byte, 1024> first_block_;
  std::pmr::monotonic_buffer_resource memory_{first_block_.data(), first_block_.size()};
  std::list<OpenResult> open_results_;
  c10::SmallVector<const void*, 12> pointers_;
};

struct CFunction final : DeviceFunction {
  // Generated for each kernel: calls `function` with the values that `arguments` point to.
  using Invoker = BgStatus (*)(void (*function)(), int32_t device, BgStream stream,
                               const void* const* arguments);

  explicit CFunction(py::handle linked)
      : function(reinterpret_cast<void (*)()>(linked.attr("function").cast<uintptr_t>())),
        invoke(reinterpret_cast<Invoker>(linked.attr("invoker").cast<uintptr_t>())) {}

  bool call(DeviceArguments& arguments, const std::string& overload) const override {
    const CArguments values(arguments);
    const c10::Stream stream = current_stream(-1);
    const BgStatus status =
        invoke(function, stream.device_index(), stream_handle(stream), values.data());
    values.raise_if_allocation_failed();
    if (status == BG_DECLINED) return false;
    if (status != BG_OK) driver_failed(status, c10::str(name, " (", overload, ")").c_str());
    for (size_t position = 0; position < arguments.size(); ++position) {
      DeviceArgument& each = arguments[position];
      if (each.kind != DeviceArgument::Kind::NumberResult) continue;
      each.value = values.number_at(position, each);
    }
    return true;
  }

  void (*function)();
  Invoker invoke;
};

}  // namespace

std::unique_ptr<DeviceFunction> make_c_function(py::handle linked) {
  return std::make_unique<CFunction>(linked);
}

}  // namespace bridge
