// NumPy arrays over tensors' memory, and results copied back. All of it needs the GIL.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

// `dtypes` maps torch.dtype to np.dtype. `rare_dtypes()` returns more such pairs, and is called
// only when a dtype is missing, since it imports a slow module.
void initialize_arrays(const py::dict& dtypes, py::object rare_dtypes);

py::object numpy_dtype(at::ScalarType dtype);

constexpr int64_t kMostArrayDimensions = 64;

// Whether the tensors share an element. Unlike `spans_overlap`, it is exact. It takes the GIL
// itself, and does not read the tensors' memory.
bool share_elements(const at::Tensor& a, const at::Tensor& b);

// What a kernel returned, as an array.
class ResultArray {
 public:
  explicit ResultArray(py::handle value);

  at::IntArrayRef sizes() const;
  at::DimVector strides() const;  // in elements
  at::ScalarType dtype() const { return dtype_; }
  const char* data() const;
  void reshape(at::IntArrayRef sizes);
  py::handle object() const { return array_; }
  // A CPU tensor that shares memory with no argument. It lasts as long as this object.
  at::Tensor as_tensor();

 private:
  py::object array_;
  at::ScalarType dtype_;
};

// The NumPy arrays that one kernel call is given over tensors' memory.
class Arrays {
 public:
  ~Arrays();

  // The host must be able to address the tensor's memory.
  py::object over(const at::Tensor& tensor, bool writable);

  void copy(const ResultArray& result, const at::Tensor& to);

  // Makes the arrays created so far keep their memory alive, so that their storages may be resized.
  void hold_memory();

 private:
  c10::SmallVector<std::pair<py::object, c10::Storage>, 6> lent_;
};

}  // namespace bridge
