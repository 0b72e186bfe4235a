#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/from_blob.h>
#include <numpy/arrayobject.h>

#include "../device/storage.h"
#include "../device/streams.h"

namespace bridge {
namespace {

static_assert(sizeof(npy_intp) == sizeof(int64_t));

std::array<PyArray_Descr*, c10::NumScalarTypes> descriptors{};

py::handle load_rare_dtypes;

void add_descriptors(const py::dict& dtypes) {
  for (const auto& [dtype, descriptor] : dtypes) {
    descriptors[static_cast<size_t>(dtype.cast<at::ScalarType>())] =
        reinterpret_cast<PyArray_Descr*>(descriptor.inc_ref().ptr());
  }
}

py::object checked(PyObject* object) {
  if (!object) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

PyArrayObject* as_array(py::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

npy_intp* as_dimensions(at::IntArrayRef sizes) {
  return reinterpret_cast<npy_intp*>(const_cast<int64_t*>(sizes.data()));
}

at::DimVector scaled(at::IntArrayRef strides, int64_t times, int64_t over) {
  at::DimVector result;
  for (const int64_t stride : strides) result.push_back(stride * times / over);
  return result;
}

PyArray_Descr* new_descriptor(at::ScalarType dtype) {
  PyArray_Descr* const& descriptor = descriptors[static_cast<size_t>(dtype)];
  if (!descriptor) add_descriptors(load_rare_dtypes());
  TORCH_CHECK_NOT_IMPLEMENTED(descriptor, "NumPy has no dtype for ", dtype);
  Py_INCREF(descriptor);
  return descriptor;
}

at::ScalarType torch_dtype(PyArray_Descr* descriptor) {
  auto found = std::ranges::find(descriptors, descriptor);
  if (found == descriptors.end()) {
    if (!PyDataType_ISNUMBER(descriptor)) add_descriptors(load_rare_dtypes());
    found = std::ranges::find_if(descriptors, [&](PyArray_Descr* known) {
      return known && PyArray_EquivTypes(known, descriptor);
    });
  }
  TORCH_CHECK(found != descriptors.end(), "A kernel returned an array of dtype ",
              py::str(reinterpret_cast<PyObject*>(descriptor)).cast<std::string>(),
              ", which PyTorch does not have.");
  return static_cast<at::ScalarType>(found - descriptors.begin());
}

py::object empty_array(at::IntArrayRef sizes, at::ScalarType dtype) {
  return checked(PyArray_Empty(static_cast<int>(sizes.size()), as_dimensions(sizes),
                               new_descriptor(dtype), 0));
}

void hold_storage(py::handle array, c10::Storage storage) {
  const auto release = [](PyObject* capsule) {
    c10::intrusive_ptr<c10::StorageImpl>::reclaim(
        static_cast<c10::StorageImpl*>(PyCapsule_GetPointer(capsule, nullptr)));
  };
  PyArray_SetBaseObject(as_array(array),
                        PyCapsule_New(storage.unsafeReleaseStorageImpl(), nullptr, release));
}

// Whether an array over the tensor's memory shows its values in this dtype.
bool is_plain(const at::Tensor& tensor, at::ScalarType dtype) {
  return tensor.scalar_type() == dtype && !tensor.is_conj() && !tensor.is_neg() &&
         !tensor._is_zerotensor();
}

// `x * 2` arrives with a CPU tensor for its 2. This spares it ATen's cast.
py::object float32_scalar(const at::Tensor& number) {
  py::object array = empty_array({}, at::kFloat);
  *static_cast<float*>(PyArray_DATA(as_array(array))) =
      number.scalar_type() == at::kDouble ? static_cast<float>(*number.const_data_ptr<double>())
                                          : static_cast<float>(*number.const_data_ptr<int64_t>());
  PyArray_CLEARFLAGS(as_array(array), NPY_ARRAY_WRITEABLE);
  return array;
}

// ATen's casts are used for half types, where NumPy's are slow, and for what NumPy cannot hold.
void cast_into(const at::Tensor& host, const ResultArray& result) {
  const auto is_backward = [](int64_t stride) { return stride < 0; };
  const ResultArray forward(std::ranges::any_of(result.strides(), is_backward)
                                ? checked(PyArray_NewCopy(as_array(result.object()), NPY_CORDER))
                                : result.object());
  at::Tensor from = at::from_blob(const_cast<char*>(forward.data()), forward.sizes(),
                                  forward.strides(), at::TensorOptions(result.dtype()));
  TORCH_CHECK(!from.is_complex() || host.is_complex() || host.scalar_type() == at::kBool,
              "A kernel returned complex values for an output of dtype ", host.scalar_type());
  // A result that NumPy does not own may be a view of the output itself.
  if (!PyArray_CHKFLAGS(as_array(forward.object()), NPY_ARRAY_OWNDATA)) from = from.clone();
  at::Tensor to = host;
  for (int64_t dim = 0; dim < host.dim(); ++dim) {
    if (host.stride(dim) != 0 || host.size(dim) <= 1) continue;
    from = from.expand(to.sizes()).narrow(dim, 0, 1);
    to = to.narrow(dim, 0, 1);
  }
  to.copy_(from);
}

}  // namespace

void initialize_arrays(const py::dict& dtypes, py::object rare_dtypes) {
  if (PyArray_ImportNumPyAPI() < 0) throw py::error_already_set();
  add_descriptors(dtypes);
  load_rare_dtypes = rare_dtypes.release();
}

py::object numpy_dtype(at::ScalarType dtype) {
  return checked(reinterpret_cast<PyObject*>(new_descriptor(dtype)));
}

ResultArray::ResultArray(py::handle value)
    : array_(checked(PyArray_CheckFromAny(value.ptr(), nullptr, 0, 0,
                                          NPY_ARRAY_ALIGNED | NPY_ARRAY_NOTSWAPPED |
                                              NPY_ARRAY_ELEMENTSTRIDES | NPY_ARRAY_ENSUREARRAY,
                                          nullptr))),
      dtype_(torch_dtype(PyArray_DESCR(as_array(array_)))) {}

at::IntArrayRef ResultArray::sizes() const {
  return {reinterpret_cast<const int64_t*>(PyArray_DIMS(as_array(array_))),
          static_cast<size_t>(PyArray_NDIM(as_array(array_)))};
}

at::DimVector ResultArray::strides() const {
  const auto* bytes = reinterpret_cast<const int64_t*>(PyArray_STRIDES(as_array(array_)));
  return scaled({bytes, sizes().size()}, 1, static_cast<int64_t>(c10::elementSize(dtype_)));
}

const char* ResultArray::data() const {
  return PyArray_BYTES(as_array(array_));
}

void ResultArray::reshape(at::IntArrayRef sizes) {
  PyArray_Dims dimensions{as_dimensions(sizes), static_cast<int>(sizes.size())};
  array_ = checked(PyArray_Newshape(as_array(array_), &dimensions, NPY_CORDER));
}

Arrays::~Arrays() {
  // An array that outlives the call, in a traceback or a kernel's cache, must keep its memory.
  // Few do, so only they are given an owner.
  written_.clear();
  for (auto& [array, storage] : lent_) {
    if (Py_REFCNT(array.ptr()) > 1) hold_storage(array, std::move(storage));
  }
}

py::object Arrays::array_over(const at::Tensor& tensor, bool writable) {
  const at::IntArrayRef sizes = tensor.sizes();
  const at::DimVector strides =
      scaled(tensor.strides(), static_cast<int64_t>(tensor.itemsize()), 1);
  // NumPy allocates when it is given no data, so an empty tensor gets an address.
  alignas(16) static char nothing;
  void* data = writable ? tensor.mutable_data_ptr() : const_cast<void*>(tensor.const_data_ptr());
  py::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, new_descriptor(tensor.scalar_type()), static_cast<int>(sizes.size()),
      as_dimensions(sizes), as_dimensions(strides), data ? data : &nothing,
      writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  lent_.emplace_back(array, tensor.storage());
  return array;
}

// Before every array, not once: allocating or growing an output can queue work on its memory.
void Arrays::wait_for_device() {
  if (backend().asynchronous) synchronize_stream(current_stream(-1));
}

py::object Arrays::read(const at::Tensor& tensor, at::ScalarType dtype) {
  if (is_plain(tensor, dtype) && host_addressable()) {
    check_backed(tensor);
    wait_for_device();
    return array_over(tensor, false);
  }
  const at::ScalarType own = tensor.scalar_type();
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number() && dtype == at::kFloat &&
      (own == at::kDouble || own == at::kLong)) {
    return float32_scalar(tensor);
  }
  const at::Tensor host = staging_.read(tensor);
  return array_over(is_plain(host, dtype) ? host : host.to(dtype).resolve_conj().resolve_neg(),
                    false);
}

py::object Arrays::in_place(const at::Tensor& tensor, bool keep_contents) {
  if (host_addressable()) {
    check_backed(tensor);
    wait_for_device();
    return array_over(tensor, true);
  }
  at::Tensor host = keep_contents ? staging_.modify(tensor) : staging_.overwrite(tensor);
  return array_over(written_.emplace_back(Written{tensor, std::move(host), {}}).host, true);
}

py::object Arrays::modify(const at::Tensor& tensor, at::ScalarType dtype) {
  if (is_plain(tensor, dtype)) return in_place(tensor, true);
  const at::Tensor copy = staging_.read(tensor).to(dtype).resolve_conj().resolve_neg();
  return written_.emplace_back(Written{tensor, {}, array_over(copy, true)}).temporary;
}

py::object Arrays::overwrite(const at::Tensor& tensor, at::ScalarType dtype, bool needs_temporary) {
  if (is_plain(tensor, dtype) && !needs_temporary) return in_place(tensor, false);
  return written_.emplace_back(Written{tensor, {}, empty_array(tensor.sizes(), dtype)}).temporary;
}

void Arrays::finish() {
  const std::vector<Written> written = std::exchange(written_, {});
  for (const Written& entry : written) {
    if (entry.host.defined()) staging_.commit(entry.tensor, entry.host);
  }
  for (const Written& entry : written) {
    if (entry.temporary) store(ResultArray(entry.temporary), entry.tensor);
  }
}

void Arrays::store(const ResultArray& result, const at::Tensor& tensor) {
  if (tensor.numel() == 0) return;
  if (is_plain(tensor, result.dtype())) {
    if (PyArray_CopyInto(as_array(in_place(tensor, false)), as_array(result.object())) < 0) {
      throw py::error_already_set();
    }
    return finish();
  }
  const at::Tensor host = staging_.overwrite(tensor);
  cast_into(host, result);
  staging_.commit(tensor, host);
}

}  // namespace bridge
