#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <ATen/ops/from_blob.h>
#include <numpy/arrayobject.h>

#include <variant>

#include "../device/allocator.h"

namespace bridge {
namespace {

static_assert(sizeof(npy_intp) == sizeof(int64_t));
static_assert(kMostArrayDimensions == NPY_MAXDIMS);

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

// A device storage gets another block when it is resized, so the array holds the block itself.
void give_owner(py::handle array, const c10::Storage& storage) {
  using Owner = std::variant<c10::Storage, c10::DataPtr>;
  const bool has_block = storage.device_type() == kDeviceType && storage.data();
  py::capsule owner(has_block ? new Owner(hold_block(storage.data())) : new Owner(storage),
                    [](void* held) { delete static_cast<Owner*>(held); });
  PyArray_SetBaseObject(as_array(array), owner.release().ptr());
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

at::Tensor ResultArray::as_tensor() {
  // PyTorch has no negative strides, and an array that does not own its data may alias the output.
  if (std::ranges::any_of(strides(), [](int64_t stride) { return stride < 0; }) ||
      !PyArray_CHKFLAGS(as_array(array_), NPY_ARRAY_OWNDATA)) {
    array_ = checked(PyArray_NewCopy(as_array(array_), NPY_KEEPORDER));
  }
  return at::from_blob(const_cast<char*>(data()), sizes(), strides(), at::TensorOptions(dtype_));
}

bool share_elements(const at::Tensor& a, const at::Tensor& b) {
  const py::gil_scoped_acquire gil;
  Arrays arrays;
  return py::module_::import("numpy")
      .attr("shares_memory")(arrays.over(a, false), arrays.over(b, false))
      .cast<bool>();
}

Arrays::~Arrays() {
  // An array can outlive the call, in a traceback or a kernel's cache.
  hold_memory();
}

void Arrays::hold_memory() {
  // Setting an owner takes time, so only arrays that Python still refers to are given one.
  for (const auto& [array, storage] : lent_) {
    if (Py_REFCNT(array.ptr()) > 1) give_owner(array, storage);
  }
  lent_.clear();
}

py::object Arrays::over(const at::Tensor& tensor, bool writable) {
  const at::IntArrayRef sizes = tensor.sizes();
  const at::DimVector strides =
      scaled(tensor.strides(), static_cast<int64_t>(tensor.itemsize()), 1);
  // NumPy would allocate for a null pointer, so an empty tensor gets a dummy address.
  alignas(16) static char nothing;
  void* data = writable ? tensor.mutable_data_ptr() : const_cast<void*>(tensor.const_data_ptr());
  py::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, new_descriptor(tensor.scalar_type()), static_cast<int>(sizes.size()),
      as_dimensions(sizes), as_dimensions(strides), data ? data : &nothing,
      writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  lent_.emplace_back(array, tensor.storage());
  return array;
}

void Arrays::copy(const ResultArray& result, const at::Tensor& to) {
  if (PyArray_CopyInto(as_array(over(to, true)), as_array(result.object())) < 0) {
    throw py::error_already_set();
  }
}

}  // namespace bridge
