#include "layouts.h"

#include <c10/util/strides.h>

#include "allocator.h"
#include "copies.h"
#include "descriptors.h"
#include "storage.h"
#include "timeline.h"

namespace bridge {
namespace {

// Bounds the memory of a storage of which many different views are packed. It keeps the latest
// packed copies, until their dense sizes add up to this many times its own size.
constexpr size_t kMostCoverage = 4;

using SharedPacked = std::shared_ptr<const Packed>;

size_t dense_bytes(const Packed& packed) {
  return c10::multiply_integers(packed.sizes) * c10::elementSize(packed.dtype);
}

bool covers_its_storage(const at::Tensor& tensor) {
  return tensor.is_non_overlapping_and_dense() && tensor.nbytes() == tensor.storage().nbytes();
}

void use_on_current_stream(const Packed& packed) {
  const c10::Stream stream = current_stream(packed.stream.device_index());
  if (stream == packed.stream) return;
  if (packed.ready) packed.ready->block(stream);
  device_allocator().recordStream(packed.bytes.data_ptr(), stream);
}

SharedPacked pack(const at::Tensor& tensor, const PrivateLayout& layout) {
  auto packed = std::make_shared<Packed>(layout, tensor);
  at::Tensor dense = stored(tensor, Access::Read);
  if (layout.contiguous && !dense.is_contiguous()) {
    const at::Tensor strided = std::exchange(dense, new_tensor(dense.sizes(), dense.scalar_type()));
    copy_tensor(dense, strided);
  }
  const BgTensor described = describe(dense, false);
  const size_t nbytes = layout.nbytes(described);
  TORCH_CHECK(nbytes > 0, "The `nbytes` of the layout '", layout.name, "' gave 0 for a tensor of ",
              "size ", tensor.sizes(), ".");
  packed->bytes = new_storage(nbytes);
  {
    const TimelineScope timed(TimelineScope::Kind::Kernel, "pack " + layout.name, -1);
    layout.pack(described, packed->describe());
  }
  if (backend().asynchronous) packed->ready.emplace(packed->stream);
  return packed;
}

// Call it with `copies_mutex` held. It returns the copies that it evicts: destroy them after
// unlocking.
std::vector<SharedPacked> add_packed(StoredCopies& copies, SharedPacked packed) {
  copies.packed.push_back(std::move(packed));
  size_t covered = 0;
  auto kept = copies.packed.end();
  while (kept != copies.packed.begin() && covered < kMostCoverage * copies.nbytes) {
    covered += dense_bytes(**--kept);
  }
  std::vector<SharedPacked> dropped(copies.packed.begin(), kept);
  copies.packed.erase(copies.packed.begin(), kept);
  return dropped;
}

}  // namespace

Packed::Packed(const PrivateLayout& layout, const at::Tensor& view)
    : layout(layout),
      dtype(view.scalar_type()),
      sizes(view.sizes()),
      strides(view.strides()),
      contiguous_strides(c10::contiguous_strides(view.sizes())),
      offset(view.storage_offset()),
      stream(current_stream(view.device().index())) {}

bool Packed::is_of(const at::Tensor& view) const {
  return view.scalar_type() == dtype && view.storage_offset() == offset &&
         view.sizes().equals(sizes) && view.strides().equals(strides);
}

BgTensor Packed::describe() const {
  const DeviceAddress address = locate(bytes.data());
  return {address.memory,
          address.offset,
          static_cast<BgDType>(stored_dtype(dtype)),
          static_cast<int32_t>(c10::elementSize(stored_dtype(dtype))),
          c10::multiply_integers(sizes),
          std::ssize(sizes),
          sizes.data(),
          contiguous_strides.data()};
}

SharedPacked packed_copy(const at::Tensor& tensor, const PrivateLayout& layout) {
  check_backed(tensor);
  const std::shared_ptr<StoredCopies> copies = own_copies(tensor.storage());
  if (!copies) return pack(tensor, layout);

  SharedPacked packed;
  uint64_t writes = 0;
  {
    const std::lock_guard lock(copies_mutex);
    writes = copies->writes;
    for (const SharedPacked& each : copies->packed) {
      if (&each->layout == &layout && each->is_of(tensor)) packed = each;
    }
  }
  const bool is_new = !packed;
  if (is_new) packed = pack(tensor, layout);

  c10::Storage dense;
  std::vector<SharedPacked> dropped;
  {
    const std::lock_guard lock(copies_mutex);
    const bool is_current = copies->writes == writes;
    if (is_current && is_new) dropped = add_packed(*copies, packed);
    if (is_current && copies->inner && !copies->is_narrow && covers_its_storage(tensor)) {
      copies->whole = packed;
      std::swap(dense, copies->inner);
    }
  }
  use_on_current_stream(*packed);
  return packed;
}

SharedPacked sole_packed_copy(const at::Tensor& tensor) {
  if (!is_hollow(tensor) || !is_materialized(tensor)) return nullptr;
  const std::shared_ptr<StoredCopies> copies = own_copies(tensor.storage());
  SharedPacked whole;
  if (copies) {
    const std::lock_guard lock(copies_mutex);
    whole = copies->whole;
  }
  if (!whole || !whole->is_of(tensor)) return nullptr;
  use_on_current_stream(*whole);
  return whole;
}

at::Tensor unpacked(const Packed& packed) {
  const DeviceScope scope(packed.stream.device_index());
  use_on_current_stream(packed);
  const at::ScalarType dtype = stored_dtype(packed.dtype);
  const at::Tensor result = new_tensor(packed.sizes, packed.strides, dtype);
  const bool suits = !packed.layout.contiguous || result.is_contiguous();
  const at::Tensor dense = suits ? result : new_tensor(packed.sizes, dtype);
  {
    const TimelineScope timed(TimelineScope::Kind::Kernel, "unpack " + packed.layout.name, -1);
    packed.layout.unpack(packed.describe(), describe(dense, true));
  }
  if (!suits) copy_tensor(result, dense);
  return result;
}

void keep_packed(const at::Tensor& tensor) {
  TORCH_CHECK_VALUE(covers_its_storage(tensor) && !is_narrowed(tensor.scalar_type()),
                    "keep_packed needs a tensor that is all of its storage, and not int64. For a ",
                    "view, pass its base or a clone().");
  check_backed(tensor);
  if (tensor.numel() == 0 || is_hollow(tensor)) return;
  const c10::Storage& storage = tensor.storage();
  const std::shared_ptr<StoredCopies> before = own_copies(storage);
  TORCH_CHECK_VALUE(before, "keep_packed needs a tensor that owns its memory. Pass a clone().");
  const DeviceScope scope(tensor.device().index());
  // Any stream may have been reading the dense bytes, which can now be freed at any time.
  synchronize_device(current_device());

  const c10::Storage inner = new_storage(0);
  inner.set_data_ptr_noswap(hold_block(storage.data()));
  inner.set_nbytes(storage.nbytes());
  hollow_out(storage, storage.nbytes(), inner, /*is_narrow=*/false);

  const std::shared_ptr<StoredCopies> copies = own_copies(storage);
  const std::lock_guard lock(copies_mutex);
  copies->packed.swap(before->packed);
  for (const SharedPacked& each : copies->packed) {
    at::Tensor view = tensor_over(storage, each->dtype, tensor.key_set());
    view.unsafeGetTensorImpl()->set_sizes_and_strides(each->sizes, each->strides, each->offset);
    if (covers_its_storage(view)) copies->whole = each;
  }
  if (copies->whole) copies->inner = {};
}

}  // namespace bridge
