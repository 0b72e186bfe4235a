#include "stored_copies.h"

#include <ATen/EmptyTensor.h>
#include <sys/mman.h>

#include <map>

#include "allocator.h"
#include "layouts.h"
#include "library.h"
#include "storage.h"
#include "streams.h"
#include "transfer.h"

namespace bridge {
namespace {

// DLPack, pickle and storage slices wrap memory in a second storage that does not own it. Such a
// storage finds the owner's copies by address.
auto& copies_by_address = *new std::map<const char*, std::weak_ptr<StoredCopies>>();

DeviceStorage* owner_of(const c10::Storage& storage) {
  auto* own = dynamic_cast<DeviceStorage*>(storage.unsafeGetStorageImpl());
  return own && own->resizable() ? own : nullptr;
}

// Call it with `copies_mutex` held, and destroy the result after unlocking.
std::shared_ptr<StoredCopies> exchange_copies(DeviceStorage& storage,
                                              std::shared_ptr<StoredCopies> copies) {
  if (copies && copies->address) copies_by_address[copies->address] = copies;
  return std::exchange(storage.copies, std::move(copies));
}

std::shared_ptr<StoredCopies> copies_of(const c10::Storage& storage) {
  const DeviceStorage* own = owner_of(storage);
  const auto* address = static_cast<const char*>(storage.data());
  std::shared_ptr<StoredCopies> copies;
  {
    const std::lock_guard lock(copies_mutex);
    if (own) return own->copies;
    const auto after = copies_by_address.upper_bound(address);
    if (after != copies_by_address.begin()) copies = std::prev(after)->second.lock();
  }
  return copies && address < copies->address + copies->nbytes ? copies : nullptr;
}

c10::DataPtr reserve_addresses(size_t nbytes, c10::Device device) {
  if (nbytes == 0) return {nullptr, device};
  void* address = mmap(nullptr, nbytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  TORCH_CHECK_WITH(OutOfMemoryError, address != MAP_FAILED, "There is no address space left for ",
                   nbytes, " bytes on ", device);
  using Range = std::pair<void*, size_t>;
  const auto release = [](void* context) {
    const std::unique_ptr<Range> range(static_cast<Range*>(context));
    munmap(range->first, range->second);
  };
  return {address, new Range(address, nbytes), release, device};
}

// Returns the dense elements of a hollow storage, or null for any other. A write drops the packed
// copies.
c10::Storage access_copies(StoredCopies& copies, Access access) {
  c10::Storage inner;
  std::shared_ptr<const Packed> whole;
  std::vector<std::shared_ptr<const Packed>> dropped;
  {
    const std::lock_guard lock(copies_mutex);
    inner = copies.inner;
    whole = copies.whole;
  }
  // A read unpacks into a temporary that is not kept, so that saving a model does not double its
  // memory.
  if (!inner && whole) inner = unpacked(*whole).storage();
  if (access == Access::Read) return inner;
  // Several threads or streams may each write a part, and all use the elements that were unpacked
  // first. So the unpacking must have finished before they are published.
  if (whole) synchronize_stream(current_stream(inner.device().index()));
  const std::lock_guard lock(copies_mutex);
  if (!copies.inner) copies.inner = inner;
  dropped.swap(copies.packed);
  dropped.push_back(std::move(copies.whole));
  copies.is_blank = false;
  ++copies.writes;
  return copies.inner;
}

bool has_memory(const at::Tensor& tensor) {
  return tensor.is_privateuseone() && !tensor._is_zerotensor() && tensor.numel() > 0;
}

}  // namespace

StoredCopies::StoredCopies(const void* address, size_t nbytes)
    : address(static_cast<const char*>(address)), nbytes(nbytes) {}

StoredCopies::~StoredCopies() {
  const std::lock_guard lock(copies_mutex);
  const auto found = copies_by_address.find(address);
  if (found != copies_by_address.end() && found->second.expired()) copies_by_address.erase(found);
}

std::shared_ptr<StoredCopies> own_copies(const c10::Storage& storage) {
  DeviceStorage* own = owner_of(storage);
  if (!own) return nullptr;
  const std::lock_guard lock(copies_mutex);
  if (!own->copies)
    exchange_copies(*own, std::make_shared<StoredCopies>(storage.data(), storage.nbytes()));
  return own->copies;
}

at::Tensor find_stored(const at::Tensor& tensor, Access access) {
  if (!has_memory(tensor)) return tensor;
  check_backed(tensor);
  const std::shared_ptr<StoredCopies> copies = copies_of(tensor.storage());
  if (is_narrowed(tensor.scalar_type()) != (copies && copies->is_narrow)) refuse_reinterpretation();
  const c10::Storage inner = copies ? access_copies(*copies, access) : c10::Storage();
  if (!inner) return tensor;
  // `inner` can be freed while the tensor lives, so the user's record_stream would not protect it.
  device_allocator().recordStream(inner.data_ptr(), current_stream(tensor.device().index()));
  const auto* start = static_cast<const char*>(tensor.const_data_ptr());
  at::Tensor view = tensor_over(inner, stored_dtype(tensor.scalar_type()), tensor.key_set());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                    (start - copies->address) / tensor.itemsize());
  return view;
}

bool find_is_hollow(const at::Tensor& tensor) {
  const std::shared_ptr<StoredCopies> copies =
      tensor.is_privateuseone() ? copies_of(tensor.storage()) : nullptr;
  return copies && copies->is_hollow;
}

void hollow_out(const c10::Storage& storage, size_t nbytes, c10::Storage inner, bool is_narrow) {
  DeviceStorage* own = owner_of(storage);
  TORCH_CHECK(own, "This needs a storage that owns its ", backend().name, " memory, and not one ",
              "that borrows it, as from DLPack. Use a clone() of the tensor.");
  const c10::DataPtr before = storage.set_data_ptr(reserve_addresses(nbytes, storage.device()));
  storage.set_nbytes(nbytes);
  auto copies = std::make_shared<StoredCopies>(storage.data(), nbytes);
  copies->is_hollow = true;
  copies->is_narrow = is_narrow;
  copies->inner = std::move(inner);
  const std::lock_guard lock(copies_mutex);
  copies = exchange_copies(*own, std::move(copies));
}

void narrow_storage(const c10::Storage& storage) {
  if (const auto copies = copies_of(storage); copies && copies->is_narrow) return;
  const DeviceScope scope(storage.device().index());
  const Unwatched own_work;
  const auto count = static_cast<int64_t>(storage.nbytes() / sizeof(int64_t));
  const at::Tensor elements = new_tensor({count}, at::kInt);
  if (count > 0 && !is_blank(storage)) {
    const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels | c10::python_ks);
    const at::Tensor wide = at::detail::empty_cpu({count}, at::kLong);
    at::Tensor bytes = tensor_over(storage, at::kByte, elements.key_set());
    bytes.unsafeGetTensorImpl()->set_sizes_contiguous({static_cast<int64_t>(wide.nbytes())});
    wide.view(at::kByte).copy_(bytes);
    check_fits_int32(wide);
    elements.copy_(wide);
  }
  hollow_out(storage, storage.nbytes(), elements.storage(), /*is_narrow=*/true);
}

void mark_blank(const c10::Storage& storage) {
  if (const std::shared_ptr<StoredCopies> copies = own_copies(storage)) copies->is_blank = true;
}

bool is_blank(const c10::Storage& storage) {
  const std::shared_ptr<StoredCopies> copies = copies_of(storage);
  const std::lock_guard lock(copies_mutex);
  return copies && copies->is_blank && owner_of(storage);
}

bool reinterprets_narrowed(const at::Tensor& tensor) {
  if (!has_memory(tensor) || is_narrowed(tensor.scalar_type())) return false;
  const std::shared_ptr<StoredCopies> copies = copies_of(tensor.storage());
  return copies && copies->is_narrow;
}

bool resize_if_hollow(const c10::Storage& storage, size_t nbytes) {
  std::shared_ptr<StoredCopies> copies = copies_of(storage);
  if (!copies) return false;
  if (!copies->is_hollow) {
    const std::lock_guard lock(copies_mutex);
    exchange_copies(*owner_of(storage), nullptr);
    return false;
  }
  const c10::Storage inner = access_copies(*copies, Access::Write);
  resize_storage(inner, copies->is_narrow ? nbytes / 2 : nbytes);
  hollow_out(storage, nbytes, inner, copies->is_narrow);
  return true;
}

}  // namespace bridge
