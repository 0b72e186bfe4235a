#include "storage.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <c10/util/strides.h>

#include "allocator.h"
#include "library.h"
#include "metadata.h"
#include "stored_copies.h"
#include "streams.h"
#include "surfaces.h"
#include "transfer.h"

namespace bridge {
namespace {

using Origin = DeviceStorage::Origin;

constexpr c10::DispatchKeySet kDeviceKeys(c10::DispatchKey::PrivateUse1);

c10::intrusive_ptr<c10::StorageImpl> create_storage(c10::StorageImpl::use_byte_size_t tag,
                                                    c10::SymInt nbytes, c10::DataPtr data,
                                                    c10::Allocator* allocator, bool resizable) {
  const bool allocates = !data && allocator;
  if (allocates) data = allocator->allocate(nbytes.expect_int());
  auto storage = c10::make_intrusive<DeviceStorage>(tag, std::move(nbytes), std::move(data),
                                                    allocator, resizable);
  if (Watcher* watcher = the_watcher; watcher && allocates) watcher->allocate(*storage);
  return storage;
}

// The storage that torch.UntypedStorage creates, whose dtype is not known yet.
c10::intrusive_ptr<c10::StorageImpl> create_bare_storage(c10::StorageImpl::use_byte_size_t tag,
                                                         c10::SymInt nbytes, c10::DataPtr data,
                                                         c10::Allocator* allocator,
                                                         bool resizable) {
  auto storage = create_storage(tag, std::move(nbytes), std::move(data), allocator, resizable);
  if (backend().narrows_int64) mark_blank(storage);
  return storage;
}

c10::Storage storage_for(at::ScalarType dtype, size_t nbytes) {
  // An empty uint8 tensor is allowed on every device: Storage.copy_ starts from one, and batch norm
  // returns one.
  if (dtype != at::kByte || nbytes > 0) check_device_has(dtype);
  if (!is_narrowed(dtype)) return new_storage(nbytes);
  const c10::Storage storage = new_storage(0);
  hollow_out(storage, nbytes, new_storage(nbytes / 2), /*is_narrow=*/true);
  return storage;
}

Origin origin_of(const c10::Storage& storage) {
  const auto* own = dynamic_cast<DeviceStorage*>(storage.unsafeGetStorageImpl());
  return own ? own->origin.load() : Origin::Tensor;
}

void set_origin(const c10::Storage& storage, Origin origin) {
  if (auto* own = dynamic_cast<DeviceStorage*>(storage.unsafeGetStorageImpl()))
    own->origin = origin;
}

c10::DeviceIndex requested_device(std::optional<at::Device> device, std::optional<bool> pinned) {
  TORCH_CHECK(!pinned.value_or(false), "Only dense CPU tensors can be pinned");
  return device ? device->index() : -1;
}

// In deterministic mode new memory holds NaN or the largest integer, as a new CPU tensor does.
at::Tensor fill_if_deterministic(at::Tensor tensor, size_t kept_bytes = 0) {
  const at::Context& context = at::globalContext();
  if (!context.deterministicAlgorithms() || !context.deterministicFillUninitializedMemory()) {
    return tensor;
  }
  const size_t count = (tensor.storage().nbytes() - kept_bytes) / tensor.itemsize();
  if (count == 0) return tensor;
  const auto total = static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize());
  const at::Tensor added = stored(
      view_of(tensor, tensor.scalar_type(), {static_cast<int64_t>(count)}, {1}, total - count),
      Access::Write);
  const at::Tensor filler = at::empty(added.sizes(), added.scalar_type());
  copy_and_wait(filler.storage(), current_stream(tensor.device().index()), [&] {
    queue_upload(added.mutable_data_ptr(), filler.const_data_ptr(), filler.nbytes());
  });
  return tensor;
}

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout>, std::optional<at::Device> device,
                 std::optional<bool> pinned, std::optional<at::MemoryFormat> format) {
  const DeviceScope scope(requested_device(device, pinned));
  return fill_if_deterministic(new_tensor(sizes, granted_dtype(c10::dtype_or_default(dtype)),
                                          format.value_or(at::MemoryFormat::Contiguous)));
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                         std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                         std::optional<at::Device> device, std::optional<bool> pinned) {
  const DeviceScope scope(requested_device(device, pinned));
  return fill_if_deterministic(
      new_tensor(sizes, strides, granted_dtype(c10::dtype_or_default(dtype))));
}

// Forward-mode autograd's zeros, which have no memory.
at::Tensor zero_tensor(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                       std::optional<at::Layout>, std::optional<at::Device> device,
                       std::optional<bool> pinned) {
  const DeviceScope scope(requested_device(device, pinned));
  const at::ScalarType type = c10::dtype_or_default(dtype);
  check_device_has(type);
  c10::Storage storage = new_storage(0);
  storage.set_nbytes(at::detail::computeStorageNbytesContiguous(sizes, c10::elementSize(type)));
  at::Tensor zeros =
      tensor_over(std::move(storage), type, kDeviceKeys.add(c10::DispatchKey::ZeroTensor));
  zeros.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  return zeros;
}

const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> format) {
  TORCH_CHECK(format != at::MemoryFormat::Preserve, "Unsupported memory format ", *format);
  at::detail::check_size_nonnegative(sizes);
  if (self.sizes() != sizes) {
    check_device_has(self.scalar_type());
    const size_t kept_bytes = self.storage().nbytes();
    restride(self, sizes, c10::contiguous_strides(sizes));
    fill_if_deterministic(self, kept_bytes);
  }
  if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  return self;
}

// See Note [A copied storage does not grow].
void check_fits(const at::Tensor& self, const at::Storage& storage, int64_t offset,
                at::IntArrayRef sizes, at::IntArrayRef strides) {
  if (offset < 0 || c10::multiply_integers(sizes) == 0) return;
  const size_t needed =
      strides.empty() ? at::detail::computeStorageNbytesContiguous(sizes, self.itemsize(), offset)
                      : at::detail::computeStorageNbytes(sizes, strides, self.itemsize(), offset);
  TORCH_CHECK(needed <= storage.nbytes(), "A tensor of size ", sizes, " needs ", needed,
              " bytes of storage, but the storage that was loaded or copied for it holds ",
              storage.nbytes(), ". The original's storage had been freed or shrunk.");
}

at::Tensor& set_storage(at::Tensor& self, at::Storage storage, int64_t offset,
                        at::IntArrayRef sizes, at::IntArrayRef strides) {
  at::detail::check_size_nonnegative(sizes);
  check_device_has(self.scalar_type());
  const bool is_copy = origin_of(storage) == Origin::Copy && !self.storage().is_alias_of(storage);
  if (is_copy) check_fits(self, storage, offset, sizes, strides);
  if (is_narrowed(self.scalar_type()) && storage.device() == self.device()) narrow_storage(storage);
  at::native::checkSetStorage(self, std::move(storage), offset, sizes, strides);
  if (is_copy) inherit_metadata(self);
  self.unsafeGetTensorImpl()->set_storage_offset(offset);
  restride(self, sizes, strides.empty() ? c10::contiguous_strides(sizes) : strides);
  return self;
}

// Storage.copy_ calls this overload of `set_` to get a uint8 tensor over a storage's bytes.
at::Tensor& set_whole_storage(at::Tensor& self, at::Storage storage) {
  if (origin_of(storage) == Origin::Bare) set_origin(storage, Origin::Copy);
  if (device_has(self.scalar_type())) return at::native::set_(self, std::move(storage));
  const auto count = static_cast<int64_t>(storage.nbytes());
  at::native::checkSetStorage(self, std::move(storage), int64_t{0}, at::IntArrayRef(count), {});
  self.unsafeGetTensorImpl()->set_sizes_and_strides(at::IntArrayRef(count), {1}, 0);
  return self;
}

at::Tensor& set_empty(at::Tensor& self) {
  const DeviceScope scope(self.device().index());
  return set_storage(self, new_storage(0), 0, {0}, {});
}

// Without this, Module.to() makes new parameters: tied weights come untied, and an optimizer that
// was made earlier goes on updating the old parameters.
bool can_share_data(const at::Tensor& self, const at::Tensor& from) {
  const auto is_dense = [](const at::Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) &&
           (tensor.is_cpu() || tensor.is_privateuseone());
  };
  return (is_dense(self) && is_dense(from)) ||
         self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

}  // namespace

at::Tensor tensor_over(c10::Storage storage, at::ScalarType dtype, c10::DispatchKeySet keys) {
  TORCH_CHECK_NOT_IMPLEMENTED(!c10::isQIntType(dtype), "Quantized tensors are not supported on ",
                              backend().name, ".");
  return at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys,
                                                  c10::scalarTypeToTypeMeta(dtype));
}

c10::Storage new_storage(size_t nbytes) {
  auto storage = create_storage({}, static_cast<int64_t>(nbytes), {}, &device_allocator(), true);
  static_cast<DeviceStorage&>(*storage).origin = Origin::Tensor;
  return storage;
}

void resize_storage(const c10::Storage& storage, size_t nbytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const DeviceScope scope(storage.device().index());
  set_origin(storage, Origin::Tensor);
  const size_t kept = std::min(nbytes, storage.nbytes());
  const Unwatched own_copy;
  if (own_copy.watcher) own_copy.watcher->use_storage("resize_", storage, kept, Access::Read);
  if (Watcher* watcher = the_watcher) {
    watcher->free(*storage.unsafeGetStorageImpl());
    watcher->allocate(*storage.unsafeGetStorageImpl());
  }
  if (!backend().has_stored_copies || !resize_if_hollow(storage, nbytes)) {
    c10::DataPtr data = device_allocator().allocate(nbytes);
    if (storage.data()) {
      copy_on_device(data.get(), storage.data(), kept);
      device_allocator().recordStream(storage.data_ptr(), current_stream(-1));
    }
    storage.set_data_ptr(std::move(data));
    storage.set_nbytes(nbytes);
  }
  if (own_copy.watcher) own_copy.watcher->use_storage("resize_", storage, kept, Access::Write);
}

at::Tensor new_tensor(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype) {
  at::detail::check_size_nonnegative(sizes);
  const size_t nbytes = at::detail::computeStorageNbytes(sizes, strides, c10::elementSize(dtype));
  at::Tensor tensor = tensor_over(storage_for(dtype, nbytes), dtype, kDeviceKeys);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
  return tensor;
}

at::Tensor new_tensor(at::IntArrayRef sizes, at::ScalarType dtype, at::MemoryFormat format) {
  at::detail::check_size_nonnegative(sizes);
  const size_t nbytes = at::detail::computeStorageNbytesContiguous(sizes, c10::elementSize(dtype));
  at::Tensor tensor = tensor_over(storage_for(dtype, nbytes), dtype, kDeviceKeys);
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  if (format != at::MemoryFormat::Contiguous) {
    tensor.unsafeGetTensorImpl()->empty_tensor_restride(format);
  }
  return tensor;
}

at::Tensor view_of(const at::Tensor& base, at::ScalarType dtype, at::IntArrayRef sizes,
                   at::IntArrayRef strides, int64_t offset) {
  at::Tensor view = tensor_over(base.storage(), dtype, base.key_set());
  at::native::setStrided(view, sizes, strides, offset);
  return view;
}

void restride(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides) {
  const size_t nbytes =
      at::detail::computeStorageNbytes(sizes, strides, tensor.itemsize(), tensor.storage_offset());
  if (nbytes > tensor.storage().nbytes()) resize_storage(tensor.storage(), nbytes);
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
}

size_t span_bytes(const at::Tensor& tensor) {
  if (tensor.is_contiguous()) return tensor.numel() * tensor.itemsize();
  return at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
}

void check_backed(const at::Tensor& tensor) {
  const size_t needed = tensor.storage_offset() * tensor.itemsize() + span_bytes(tensor);
  const c10::Storage& storage = tensor.unsafeGetTensorImpl()->unsafe_storage();
  TORCH_CHECK(tensor.numel() == 0 || (storage.data() && needed <= storage.nbytes()),
              "A tensor of size ", tensor.sizes(), " needs ", needed,
              " bytes of storage, but its storage holds ", storage.data() ? storage.nbytes() : 0);
}

void register_storage() {
  c10::SetStorageImplCreate(kDeviceType, &create_bare_storage);
  register_cpu_only_operators();
  torch::Library& aten = aten_implementations();
  aten.impl("empty.memory_format", TORCH_FN(empty));
  aten.impl("empty_strided", TORCH_FN(empty_strided));
  aten.impl("_efficientzerotensor", TORCH_FN(zero_tensor));
  aten.impl("resize_", TORCH_FN(resize));
  aten.impl("set_", TORCH_FN(set_empty));
  aten.impl("set_.source_Storage", TORCH_FN(set_whole_storage));
  aten.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
  aten.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
  aten.impl("is_set_to", TORCH_FN(at::native::is_set_to));
  aten.impl("_has_compatible_shallow_copy_type", TORCH_FN(can_share_data));
  // Copy-on-write would share only the dense bytes, and would move them without updating the
  // storage's packed and narrowed copies.
  if (backend().has_stored_copies) {
    aten.impl("_lazy_clone", [](const at::Tensor& self) { return self.clone(); });
  }
  aten.impl("record_stream", [](at::Tensor& self, at::Stream stream) {
    device_allocator().recordStream(self.storage().data_ptr(), stream);
  });
}

}  // namespace bridge
