#include "descriptors.h"

#include <ATen/ExpandUtils.h>

#include "allocator.h"
#include "dtypes.h"
#include "map.h"
#include "storage.h"
#include "streams.h"
#include "transfer.h"

namespace bridge {
namespace {

constexpr BgDType driver_dtype(at::ScalarType dtype) {
  return static_cast<BgDType>(dtype);
}

// BgDType has the values of at::ScalarType, which PyTorch keeps fixed for the sake of saved models.
static_assert(driver_dtype(at::kByte) == BG_UINT8 && driver_dtype(at::kBool) == BG_BOOL &&
              driver_dtype(at::kBFloat16) == BG_BFLOAT16 &&
              driver_dtype(at::kFloat8_e5m2) == BG_FLOAT8_E5M2 &&
              driver_dtype(at::kUInt64) == BG_UINT64);

at::Tensor snapshot_of(const at::Tensor& tensor) {
  at::Tensor copy = new_tensor(tensor.sizes(), tensor.strides(), tensor.scalar_type());
  copy_on_device(copy.mutable_data_ptr(), tensor.const_data_ptr(), span_bytes(tensor));
  return copy;
}

bool call_copy_tensor(const at::Tensor& destination, const at::Tensor& source) {
  const c10::DeviceIndex device = destination.device().index();
  const DeviceScope scope(device);
  check_backed(source);
  const at::Tensor separate = spans_overlap(destination, source) ? snapshot_of(source) : source;
  const auto expanded =
      at::inferExpandGeometry_dimvector(separate.sizes(), separate.strides(), destination.sizes());
  const BgTensor to = describe(destination, true);
  BgTensor from = describe(separate, false);
  from.numel = to.numel;
  from.ndim = to.ndim;
  from.sizes = to.sizes;
  from.strides = expanded.strides.data();
  const bool negates = destination.is_neg() != source.is_neg();
  if (driver().copy_tensor && !negates) {
    const BgStatus status =
        driver().copy_tensor(device, stream_handle(current_stream(device)), &to, &from);
    if (status != BG_DECLINED) check_driver(status, "copy_tensor");
    if (status == BG_OK) return true;
  }
  return Kernel::build && launch_copy(to, from, negates);
}

}  // namespace

BgTensor describe(const at::Tensor& tensor, bool writable) {
  DeviceAddress address{};
  if (tensor.numel() > 0) {
    check_backed(tensor);
    address = locate(writable ? tensor.mutable_data_ptr() : tensor.const_data_ptr());
  }
  // `stored` returns an empty tensor unchanged, so its dtype may still need narrowing.
  const at::ScalarType dtype = stored_dtype(tensor.scalar_type());
  return {address.memory,        address.offset,
          driver_dtype(dtype),   static_cast<int32_t>(c10::elementSize(dtype)),
          tensor.numel(),        tensor.dim(),
          tensor.sizes().data(), tensor.strides().data()};
}

bool spans_overlap(const at::Tensor& a, const at::Tensor& b) {
  if (!a.is_alias_of(b) || a.numel() == 0 || b.numel() == 0) return false;
  const size_t a_start = a.storage_offset() * a.itemsize();
  const size_t b_start = b.storage_offset() * b.itemsize();
  return a_start < b_start + span_bytes(b) && b_start < a_start + span_bytes(a);
}

bool device_copies_tensors() {
  return driver().copy_tensor || Kernel::build;
}

bool copy_with_driver(const at::Tensor& destination, const at::Tensor& source) {
  const auto is_readable = [](const at::Tensor& t) { return !t.is_conj() && !t._is_zerotensor(); };
  if (!device_copies_tensors() || destination.device() != source.device() ||
      !is_readable(destination) || !is_readable(source) ||
      !at::is_expandable_to(source.sizes(), destination.sizes())) {
    return false;
  }
  const auto copy = [&] { return call_copy_tensor(destination, source); };
  const CopyObserver observer = copy_observer;
  return observer ? observer(destination, source, copy) : copy();
}

}  // namespace bridge
