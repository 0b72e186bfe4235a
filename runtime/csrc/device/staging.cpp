#include "staging.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CPUAllocator.h>

#include "faults.h"
#include "library.h"
#include "storage.h"
#include "stored_copies.h"
#include "streams.h"
#include "transfer.h"

namespace bridge {
namespace {

c10::DataPtr borrow(const c10::Storage& storage) {
  return {const_cast<void*>(storage.data()), new c10::Storage(storage),
          [](void* owner) { delete static_cast<c10::Storage*>(owner); }, c10::kCPU};
}

// A flat view of the tensor's elements and of the gaps between them.
at::Tensor span_of(const at::Tensor& tensor) {
  const auto count = static_cast<int64_t>(span_bytes(tensor) / tensor.itemsize());
  at::Tensor span = view_of(tensor, tensor.scalar_type(), {count}, {1}, tensor.storage_offset());
  span._set_neg(false);
  return span;
}

// An int32 CPU tensor with the sizes, strides and negative bit of `host`, to hold narrowed
// elements.
at::Tensor narrow_like(const at::Tensor& host) {
  at::Tensor narrow = at::detail::empty_strided_cpu(host.sizes(), host.strides(), at::kInt);
  narrow._set_neg(host.is_neg());
  return narrow;
}

void copy_span(const at::Tensor& to, const at::Tensor& from) {
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels | c10::python_ks);
  span_of(to).copy_(span_of(from));
}

}  // namespace

const Staging::Mirror& Staging::mirror_of(const at::Tensor& tensor) {
  const c10::Storage& storage = tensor.storage();
  for (const Mirror& mirror : mirrors_) {
    const bool moved = host_addresses(tensor) && mirror.data != storage.data();
    if (mirror.device.is_alias_of(storage) && !moved && mirror.host.nbytes() >= storage.nbytes()) {
      return mirror;
    }
  }
  // Pages that no tensor spans are never touched, so a large storage costs nothing.
  c10::Allocator* cpu = c10::GetCPUAllocator();
  c10::DataPtr data = host_addresses(tensor) ? borrow(storage) : cpu->allocate(storage.nbytes());
  const void* start = data.get();
  c10::Storage host({}, storage.nbytes(), std::move(data), cpu, /*resizable=*/true);
  return mirrors_.emplace_back(Mirror{storage, std::move(host), start});
}

at::Tensor Staging::alias(const at::Tensor& tensor) {
  check_backed(tensor);
  at::Tensor host = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(mirror_of(tensor).host), c10::DispatchKeySet(c10::DispatchKey::CPU),
      tensor.dtype());
  host.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                    tensor.storage_offset());
  host._set_conj(tensor.is_conj());
  host._set_neg(tensor.is_neg());
  return host;
}

at::Tensor Staging::read(const at::Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_privateuseone()) return tensor;
  if (tensor._is_zerotensor()) return at::zeros(tensor.sizes(), tensor.scalar_type());
  at::Tensor host = alias(tensor);
  const c10::Stream stream = current_stream(tensor.device().index());
  if (host_addresses(tensor)) {
    synchronize_stream(stream);
  } else {
    const at::Tensor source = stored(tensor, Access::Read);
    const at::Tensor arrived = source.dtype() == host.dtype() ? host : narrow_like(host);
    copy_and_wait(arrived.storage(), stream, [&] {
      queue_download(arrived.mutable_data_ptr(), source.const_data_ptr(), span_bytes(source));
    });
    if (!arrived.is_same(host)) copy_span(host, arrived);
  }
  raise_faults(stream.device_index());
  return host;
}

at::Tensor Staging::modify(const at::Tensor& tensor) {
  // Gives a copy-on-write storage its own memory.
  tensor.storage().mutable_data();
  stored(tensor, Access::Write);
  return read(tensor);
}

at::Tensor Staging::overwrite(const at::Tensor& tensor) {
  return tensor.is_privateuseone() && !host_addresses(tensor) ? alias(tensor) : modify(tensor);
}

bool Staging::mirrors(const at::Tensor& host) const {
  return std::ranges::any_of(
      mirrors_, [&](const Mirror& mirror) { return mirror.host.is_alias_of(host.storage()); });
}

void Staging::commit(const at::Tensor& tensor, const at::Tensor& host,
                     const RoundTrip& round_trip) {
  if (!tensor.is_privateuseone()) return;
  const bool reshaped = host.sizes() != tensor.sizes() || host.strides() != tensor.strides();
  if (reshaped) restride(tensor, host.sizes(), host.strides());
  tensor._set_conj(host.is_conj());
  tensor._set_neg(host.is_neg());
  if (host.const_data_ptr() == tensor.const_data_ptr()) return;
  const at::Tensor target = stored(tensor, Access::Write);
  if (target.dtype() == host.dtype()) return upload_elements(target, host, round_trip);
  check_fits_int32(host);
  const at::Tensor narrow = narrow_like(host);
  copy_span(narrow, host);
  upload_elements(target, narrow, round_trip);
}

}  // namespace bridge
