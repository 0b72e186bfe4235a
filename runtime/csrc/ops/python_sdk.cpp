#include "python_sdk.h"

#include "../device/descriptors.h"
#include "python_values.h"

namespace bridge {
namespace {

py::handle device_tensor_type;

}  // namespace

void initialize_python_sdk(py::object device_tensor_class) {
  device_tensor_type = device_tensor_class.release();
}

py::object python_handle(void* handle) {
  if (!handle) return py::none();
  if (handles_are_objects)
    return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(handle));
  return py::int_(reinterpret_cast<uintptr_t>(handle));
}

py::object device_tensor(const BgTensor& tensor, const PrivateLayout* layout) {
  const auto ndim = static_cast<size_t>(tensor.ndim);
  return call_sdk(device_tensor_type,
                  py::make_tuple(python_handle(tensor.memory), tensor.offset,
                                 static_cast<at::ScalarType>(tensor.dtype),
                                 as_tuple({tensor.sizes, ndim}), as_tuple({tensor.strides, ndim}),
                                 layout ? py::object(py::str(layout->name)) : py::none()));
}

py::object describe_for_owner(const at::Tensor& tensor, bool writable) {
  TORCH_CHECK_VALUE(is_materialized(tensor), "The memory of a tensor with a conjugate or negative ",
                    "bit does not hold its values. Describe its resolve_conj().resolve_neg().");
  if (const auto whole = writable ? nullptr : sole_packed_copy(tensor)) {
    return device_tensor(whole->describe(), &whole->layout);
  }
  // A read of a storage that is kept packed unpacks into a temporary, which would be freed on
  // return. Asking for a write makes the storage keep the dense bytes.
  const bool keeps_dense = writable || (is_hollow(tensor) && !is_narrowed(tensor.scalar_type()));
  const at::Tensor dense = stored(tensor, keeps_dense ? Access::Write : Access::Read);
  return device_tensor(describe(dense, writable), nullptr);
}

py::object call_sdk(py::handle function, const py::tuple& arguments) {
  PyObject* returned =
      or_wait_for_exit([&] { return PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (!returned) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(returned);
}

}  // namespace bridge
