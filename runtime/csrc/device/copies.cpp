#include "copies.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_local_scalar_dense.h>

#include "descriptors.h"
#include "faults.h"
#include "library.h"
#include "modes.h"
#include "pinned.h"
#include "staging.h"
#include "storage.h"
#include "stored_copies.h"
#include "streams.h"
#include "surfaces.h"
#include "timeline.h"
#include "transfer.h"
#include "watcher.h"

namespace bridge {
namespace {

bool same_bytes(const at::Tensor& a, const at::Tensor& b) {
  return a.scalar_type() == b.scalar_type() && a.sizes() == b.sizes() &&
         a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg() &&
         ((a.is_contiguous() && b.is_contiguous()) ||
          (a.strides() == b.strides() && a.is_non_overlapping_and_dense()));
}

void copy_bytes(const at::Tensor& destination, const at::Tensor& source, bool non_blocking) {
  check_backed(destination);
  check_backed(source);
  void* to = destination.mutable_data_ptr();
  const void* from = source.const_data_ptr();
  if (to == from) return;
  if (!destination.is_cpu() && !source.is_cpu()) return copy_on_device(to, from, source.nbytes());

  const bool uploading = source.is_cpu();
  const at::Tensor& host = uploading ? source : destination;
  const c10::Stream stream = current_stream((uploading ? destination : source).device().index());
  const HostUse use(host, uploading ? Access::Read : Access::Write);
  follow_copies(use, stream);
  const auto queue = [&] {
    (uploading ? queue_upload : queue_download)(to, from, source.nbytes());
  };
  if (!non_blocking || !is_pinned(use.begin)) {
    copy_and_wait(host.storage(), stream, queue);
    return raise_faults(stream.device_index());
  }
  queue();
  keep_until_done(host.storage(), stream, use);
}

// Makes a CPU tensor safe for ATen's copy to use, by waiting for queued copies that conflict.
void prepare_if_on_host(const at::Tensor& tensor, Access access) {
  if (!tensor.is_cpu() || tensor._is_zerotensor()) return;
  check_backed(tensor);
  wait_for_copies({tensor, access});
}

at::Tensor copy_from(const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
  const Unwatched scope;
  if (scope.watcher) scope.watcher->copy(destination, source, non_blocking);
  copy_tensor(destination, source, non_blocking);
  return destination;
}

at::Tensor resize_and_copy_from(const at::Tensor& source, const at::Tensor& destination) {
  return copy_from(source, destination.resize_(source.sizes()), false);
}

at::Scalar read_scalar(const at::Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "_local_scalar_dense: Empty tensor not supported");
  const Unwatched scope;
  if (scope.watcher) scope.watcher->copy({}, self, /*non_blocking=*/false);
  return at::_local_scalar_dense(Staging().read(self));
}

at::Tensor bytes_as_int64(const at::Tensor& bytes) {
  constexpr int64_t kSize = sizeof(int64_t);
  if (bytes.scalar_type() != at::kByte || bytes.dim() != 1 || !bytes.is_contiguous() ||
      bytes.numel() % kSize || bytes.storage_offset() % kSize) {
    refuse_reinterpretation();
  }
  return view_of(bytes, at::kLong, {bytes.numel() / kSize}, {1}, bytes.storage_offset() / kSize);
}

// Checkpoints, pickle and deepcopy copy a storage as a uint8 tensor. For a narrowed storage they
// expect the bytes of int64 values, although the device holds int32.
void copy_narrowed_bytes(const at::Tensor& destination, const at::Tensor& source) {
  if (destination.is_privateuseone() && is_blank(destination.storage()) &&
      destination.nbytes() == destination.storage().nbytes()) {
    narrow_storage(destination.storage());
  }
  const auto is_dense = [](const at::Tensor& t) {
    return !t.is_cpu() && !reinterprets_narrowed(t);
  };
  if (is_dense(destination) || is_dense(source)) {
    count_staging("aten::copy_", "Copy tensors, and not their storages.");
    return copy_tensor(destination, source.cpu());
  }
  copy_tensor(bytes_as_int64(destination), bytes_as_int64(source));
}

void copy_stored(const at::Tensor& destination, const at::Tensor& source, bool non_blocking) {
  const char* direction = source.is_cpu()        ? "Memcpy HtoD"
                          : destination.is_cpu() ? "Memcpy DtoH"
                                                 : "Memcpy DtoD";
  const TimelineScope timed(TimelineScope::Kind::Copy, direction,
                            (destination.is_cpu() ? source : destination).device().index());
  if (same_bytes(destination, source)) return copy_bytes(destination, source, non_blocking);
  // Shapes that do not broadcast go on to ATen's copy, which raises even for an empty tensor.
  const bool fits = at::is_expandable_to(source.sizes(), destination.sizes());
  if (fits && (destination.numel() == 0 || copy_with_driver(destination, source))) return;

  // ATen's copy makes, on the host, any cast, broadcast or change of strides that the driver
  // declined.
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels);
  if (!source.is_cpu() && !destination.is_cpu()) {
    source.device() == destination.device() ? count_copy_on_host() : count_copy_between_devices();
  }
  prepare_if_on_host(source, Access::Read);
  prepare_if_on_host(destination, Access::Write);
  Staging staging;
  const at::Tensor from = staging.read(source);
  const at::Tensor to = staging.overwrite(destination);
  to.copy_(from);
  // An upload starts on the host anyway. It counts as staged only if it must first download the
  // bytes between the destination's elements.
  staging.commit(destination, to, source.is_cpu() ? RoundTrip(count_copy_on_host) : RoundTrip());
}

}  // namespace

void copy_tensor(const at::Tensor& destination, const at::Tensor& source, bool non_blocking) {
  at::assert_no_internal_overlap(destination);
  at::assert_no_partial_overlap(destination, source);
  const auto is_reachable = [](const at::Tensor& t) { return t.is_cpu() || t.is_privateuseone(); };
  if (!is_reachable(source)) return copy_tensor(destination, source.cpu());
  if (!is_reachable(destination)) return static_cast<void>(destination.copy_(source.cpu()));
  if (!backend().has_stored_copies) return copy_stored(destination, source, non_blocking);

  if (backend().narrows_int64) {
    if (reinterprets_narrowed(destination) || reinterprets_narrowed(source)) {
      return copy_narrowed_bytes(destination, source);
    }
    if (source.is_cpu() && !destination.is_cpu() && is_narrowed(destination.scalar_type())) {
      prepare_if_on_host(source, Access::Read);
      check_fits_int32(source);
    }
  }
  // The destination is resolved first. A write can unpack its storage, and a source in the same
  // storage must then be read from those unpacked bytes.
  const at::Tensor written = stored(destination, Access::Write);
  copy_stored(written, stored(source, Access::Read), non_blocking);
}

void register_copies() {
  torch::Library& aten = aten_implementations();
  aten.impl("_copy_from", TORCH_FN(copy_from));
  aten.impl("_copy_from_and_resize", TORCH_FN(resize_and_copy_from));
  aten.impl("_local_scalar_dense", TORCH_FN(read_scalar));
  // The fallbacks of the Conjugate and Negative keys resolve the lazy bit with a copy, which would
  // call _copy_from again without end.
  for (const auto key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative}) {
    implementations("aten", key).impl("_copy_from", torch::CppFunction::makeFallthrough());
  }
}

}  // namespace bridge
