#include "kernel.h"

#include <bit>

#include "dtypes.h"
#include "fork_safe_mutex.h"
#include "streams.h"
#include "timeline.h"

namespace bridge {
namespace {

using ParameterKind = KernelParameter::Kind;
constexpr auto kOpenType = at::ScalarType::Undefined;

ForkSafeMutex& kernel_mutex = *new ForkSafeMutex();

at::ScalarType integer_of_its_size(at::ScalarType dtype) {
  switch (c10::elementSize(dtype)) {
    case 1:
      return at::kByte;
    case 2:
      return at::kShort;
    case 4:
      return at::kInt;
    case 8:
      return at::kLong;
    default:
      return dtype;
  }
}

// Encodes a number as the `word_as_T` function of the kernels' prelude decodes it.
int64_t as_word(const at::Scalar& value, at::ScalarType dtype) {
  if (dtype == at::kDouble) return std::bit_cast<int64_t>(value.toDouble());
  if (c10::isFloatingType(dtype)) {
    const float number = value.type() == at::kLong ? static_cast<float>(value.toLong())
                                                   : static_cast<float>(value.toDouble());
    return std::bit_cast<uint32_t>(number);
  }
  if (dtype == at::kBool) return value.toDouble() != 0;
  const bool is_unsigned =
      value.type() == at::kUInt64 || (dtype == at::kUInt64 && value.toDouble() > 0);
  return is_unsigned ? static_cast<int64_t>(value.toUInt64()) : value.toLong();
}

}  // namespace

const Declaration& Kernel::declaration() {
  if (!declaration_) {
    auto read = std::make_unique<const Declaration>(declare(name));
    const Declaration* none = nullptr;
    if (declaration_.compare_exchange_strong(none, read.get())) read.release();
  }
  return *declaration_;
}

std::optional<BgKernel> Kernel::variant(const Types& types, uint32_t options,
                                        c10::DeviceIndex device) {
  uint64_t key = uint64_t{options} << 8 | static_cast<uint8_t>(device);
  for (const at::ScalarType dtype : types) key = key << 8 | static_cast<uint8_t>(dtype);
  {
    const std::lock_guard lock(kernel_mutex);
    if (const auto found = variants_.find(key); found != variants_.end()) return found->second;
  }
  const std::optional<BgKernel> built = build(name, types, options, device);
  const std::lock_guard lock(kernel_mutex);
  return variants_.emplace(key, built).first->second;
}

Launch::Launch(Kernel& kernel, std::optional<at::ScalarType> dtype)
    : kernel_(kernel), declaration_(kernel.declaration()), has_float64_(dtype == at::kDouble) {
  types_.fill(kOpenType);
  types_[0] = stored_dtype(dtype.value_or(kOpenType));
}

const KernelParameter& Launch::next(ParameterKind kind) {
  TORCH_CHECK_TYPE(!is_complete() && declaration_.parameters[position_].kind == kind, "Parameter ",
                   position_, " of the kernel ", kernel_.name, " is not what its launch passes.");
  return declaration_.parameters[position_++];
}

void Launch::add_tensor(BgMemory memory, size_t offset, at::ScalarType dtype) {
  const KernelParameter& parameter = next(ParameterKind::Tensor);
  at::ScalarType expected = parameter.dtype;
  if (const std::optional<size_t> variable = parameter.variable) {
    if (declaration_.takes_bits[*variable]) dtype = integer_of_its_size(dtype);
    if (types_[*variable] == kOpenType) types_[*variable] = dtype;
    expected = types_[*variable];
  }
  // Scratch memory has no dtype to check.
  TORCH_CHECK_TYPE(dtype == expected || expected == kOpenType, "The kernel ", kernel_.name,
                   " expected ", parameter.name, " to have dtype ", expected, ", but got ", dtype);
  has_float64_ |= dtype == at::kDouble;
  buffers_.push_back(memory);
  words_.push_back(static_cast<int64_t>(offset));
}

void Launch::add_no_tensor() {
  next(ParameterKind::Tensor);
  buffers_.push_back(nullptr);
  words_.push_back(0);
}

void Launch::add_index(int64_t value) {
  next(ParameterKind::Index);
  words_.push_back(value);
}

void Launch::add_indices(at::IntArrayRef values) {
  const KernelParameter& parameter = next(ParameterKind::Index);
  TORCH_CHECK_VALUE(values.size() <= parameter.count, "The kernel ", kernel_.name,
                    " takes at most ", parameter.count, " ", parameter.name, ", but got ", values);
  words_.append(values.begin(), values.end());
  words_.append(parameter.count - values.size(), 0);
}

void Launch::add_number(const at::Scalar& value) {
  numbers_.push_back({words_.size(), &next(ParameterKind::Number), value});
  words_.push_back(0);
}

void Launch::add_option(bool is_set) {
  next(ParameterKind::Option);
  options_ |= uint32_t{is_set} << option_count_++;
}

void Launch::add_fault(const Fault& fault) {
  next(ParameterKind::Fault);
  may_fault_ = true;
  buffers_.push_back(fault_record(current_device()));
  words_.push_back(fault.id);
}

bool Launch::settle_types() {
  const at::ScalarType real = has_float64_ ? at::kDouble : at::kFloat;
  TORCH_CHECK_TYPE(types_[kReal] == kOpenType || types_[kReal] == real, "The kernel ", kernel_.name,
                   " expected its Real tensors to have dtype ", real, ", but got ", types_[kReal]);
  types_[kReal] = real;
  for (size_t variable = 0; variable < kReal; ++variable) {
    const std::vector<at::ScalarType>& allowed = declaration_.dtypes[variable];
    if (allowed.empty()) continue;
    // Only absent tensors have this type variable, so any allowed dtype will do. The variant in
    // which it equals T is the most likely to be compiled already.
    if (types_[variable] == kOpenType) {
      types_[variable] = std::ranges::count(allowed, types_[0]) ? types_[0] : allowed.front();
    }
    if (!std::ranges::count(allowed, types_[variable])) return false;
  }
  return true;
}

bool Launch::run(int64_t items) {
  TORCH_CHECK_TYPE(is_complete(), "The kernel ", kernel_.name, " was launched without ",
                   declaration_.parameters[position_].name);
  if (!settle_types()) return false;
  if (items <= 0) return true;
  const c10::Stream stream = current_stream(-1);
  const c10::DeviceIndex device = stream.device_index();
  const std::optional<BgKernel> variant = kernel_.variant(types_, options_, device);
  if (!variant) return false;

  words_[0] = items;
  for (const auto& [word, parameter, value] : numbers_) {
    words_[word] =
        as_word(value, parameter->variable ? types_[*parameter->variable] : parameter->dtype);
  }
  const BgLaunch launch{*variant,
                        items,
                        buffers_.data(),
                        static_cast<int32_t>(buffers_.size()),
                        static_cast<int32_t>(words_.size()),
                        words_.data()};
  {
    const TimelineScope timed(TimelineScope::Kind::Kernel, kernel_.name, device);
    const BgStatus status = driver().launch(device, stream_handle(stream), &launch);
    if (status != BG_OK) driver_failed(status, c10::str("launch (", kernel_.name, ")").c_str());
  }
  if (may_fault_) expect_faults(stream);
  return true;
}

std::optional<BgKernel> compile_program(c10::DeviceIndex device, const BgProgram& program) {
  BgKernel kernel = nullptr;
  const BgStatus status = driver().compile(device, &program, &kernel);
  if (status == BG_DECLINED) return std::nullopt;
  check_driver(status, "compile");
  return kernel;
}

}  // namespace bridge
