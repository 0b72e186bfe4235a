#include "forms.h"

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

// DLPack, pickle and slices of storages reach memory through a storage of their own.
auto& forms_by_address = *new std::map<const char*, std::weak_ptr<Forms>>();

DeviceStorage* owner_of(const c10::Storage& storage) {
  auto* own = dynamic_cast<DeviceStorage*>(storage.unsafeGetStorageImpl());
  return own && own->resizable() ? own : nullptr;
}

// Returns those that it replaces, to be destroyed unlocked.
std::shared_ptr<Forms> exchange_forms(DeviceStorage& storage, std::shared_ptr<Forms> forms) {
  if (forms && forms->address) forms_by_address[forms->address] = forms;
  return std::exchange(storage.forms, std::move(forms));
}

std::shared_ptr<Forms> forms_of(const c10::Storage& storage) {
  const DeviceStorage* own = owner_of(storage);
  const auto* address = static_cast<const char*>(storage.data());
  std::shared_ptr<Forms> forms;
  {
    const std::lock_guard lock(forms_mutex);
    if (own) return own->forms;
    const auto after = forms_by_address.upper_bound(address);
    if (after != forms_by_address.begin()) forms = std::prev(after)->second.lock();
  }
  return forms && address < forms->address + forms->nbytes ? forms : nullptr;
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

// The dense elements of a hollow storage, and otherwise null.
c10::Storage access_forms(Forms& forms, Access access) {
  c10::Storage inner;
  std::shared_ptr<const Packed> whole;
  std::vector<std::shared_ptr<const Packed>> dropped;
  {
    const std::lock_guard lock(forms_mutex);
    inner = forms.inner;
    whole = forms.whole;
  }
  // What is only read is unpacked for this once, so that saving a model does not double its size.
  if (!inner && whole) inner = unpacked(*whole).storage();
  if (access == Access::Read) return inner;
  // Threads and streams may each write a part, so the first to unpack does it for all.
  if (whole) synchronize_stream(current_stream(inner.device().index()));
  const std::lock_guard lock(forms_mutex);
  if (!forms.inner) forms.inner = inner;
  dropped.swap(forms.packed);
  dropped.push_back(std::move(forms.whole));
  forms.is_blank = false;
  ++forms.writes;
  return forms.inner;
}

bool has_memory(const at::Tensor& tensor) {
  return tensor.is_privateuseone() && !tensor._is_zerotensor() && tensor.numel() > 0;
}

}  // namespace

Forms::Forms(const void* address, size_t nbytes)
    : address(static_cast<const char*>(address)), nbytes(nbytes) {}

Forms::~Forms() {
  const std::lock_guard lock(forms_mutex);
  const auto found = forms_by_address.find(address);
  if (found != forms_by_address.end() && found->second.expired()) forms_by_address.erase(found);
}

std::shared_ptr<Forms> own_forms(const c10::Storage& storage) {
  DeviceStorage* own = owner_of(storage);
  if (!own) return nullptr;
  const std::lock_guard lock(forms_mutex);
  if (!own->forms) exchange_forms(*own, std::make_shared<Forms>(storage.data(), storage.nbytes()));
  return own->forms;
}

at::Tensor find_stored(const at::Tensor& tensor, Access access) {
  if (!has_memory(tensor)) return tensor;
  check_backed(tensor);
  const std::shared_ptr<Forms> forms = forms_of(tensor.storage());
  if (is_narrowed(tensor.scalar_type()) != (forms && forms->is_narrow)) refuse_reinterpretation();
  const c10::Storage inner = forms ? access_forms(*forms, access) : c10::Storage();
  if (!inner) return tensor;
  // It can be freed while the tensor lives, so the user's record_stream would not cover it.
  device_allocator().recordStream(inner.data_ptr(), current_stream(tensor.device().index()));
  const auto* start = static_cast<const char*>(tensor.const_data_ptr());
  at::Tensor view = tensor_over(inner, stored_dtype(tensor.scalar_type()), tensor.key_set());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                    (start - forms->address) / tensor.itemsize());
  return view;
}

bool find_is_hollow(const at::Tensor& tensor) {
  const std::shared_ptr<Forms> forms =
      tensor.is_privateuseone() ? forms_of(tensor.storage()) : nullptr;
  return forms && forms->is_hollow;
}

void hollow_out(const c10::Storage& storage, size_t nbytes, c10::Storage inner, bool is_narrow) {
  DeviceStorage* own = owner_of(storage);
  TORCH_CHECK(own, "This needs a storage that owns its ", backend().name, " memory, and not one ",
              "that borrows it, as from DLPack. Use a clone() of the tensor.");
  const c10::DataPtr before = storage.set_data_ptr(reserve_addresses(nbytes, storage.device()));
  storage.set_nbytes(nbytes);
  auto forms = std::make_shared<Forms>(storage.data(), nbytes);
  forms->is_hollow = true;
  forms->is_narrow = is_narrow;
  forms->inner = std::move(inner);
  const std::lock_guard lock(forms_mutex);
  forms = exchange_forms(*own, std::move(forms));
}

void narrow_storage(const c10::Storage& storage) {
  if (const auto forms = forms_of(storage); forms && forms->is_narrow) return;
  const DeviceScope scope(storage.device().index());
  const Unwatched own_copies;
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
  if (const std::shared_ptr<Forms> forms = own_forms(storage)) forms->is_blank = true;
}

bool is_blank(const c10::Storage& storage) {
  const std::shared_ptr<Forms> forms = forms_of(storage);
  const std::lock_guard lock(forms_mutex);
  return forms && forms->is_blank && owner_of(storage);
}

bool reinterprets_narrowed(const at::Tensor& tensor) {
  if (!has_memory(tensor) || is_narrowed(tensor.scalar_type())) return false;
  const std::shared_ptr<Forms> forms = forms_of(tensor.storage());
  return forms && forms->is_narrow;
}

bool resize_forms(const c10::Storage& storage, size_t nbytes) {
  std::shared_ptr<Forms> forms = forms_of(storage);
  if (!forms) return false;
  if (!forms->is_hollow) {
    const std::lock_guard lock(forms_mutex);
    exchange_forms(*owner_of(storage), nullptr);
    return false;
  }
  const c10::Storage inner = access_forms(*forms, Access::Write);
  resize_storage(inner, forms->is_narrow ? nbytes / 2 : nbytes);
  hollow_out(storage, nbytes, inner, forms->is_narrow);
  return true;
}

}  // namespace bridge
