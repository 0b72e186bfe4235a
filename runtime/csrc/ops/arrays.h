// NumPy arrays over tensors' memory, and results copied back. All of it needs the GIL.
#pragma once

#include <torch/csrc/utils/pybind.h>

namespace bridge {

// Takes a dict from torch.dtype to np.dtype, and a function that gives more when one is missing.
void initialize_arrays(const py::dict& dtypes, py::object rare_dtypes);

py::object numpy_dtype(at::ScalarType dtype);

constexpr int64_t kMostArrayDimensions = 64;

// The exact answer, where `spans_overlap` is a bound. It takes the GIL, and reads no element.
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

// The arrays of one call.
class Arrays {
 public:
  ~Arrays();

  // The tensor's memory must be the host's to read.
  py::object over(const at::Tensor& tensor, bool writable);

  void copy(const ResultArray& result, const at::Tensor& to);

  // Makes the arrays so far hold their memory, which their storages may then give up.
  void hold_memory();

 private:
  c10::SmallVector<std::pair<py::object, c10::Storage>, 6> lent_;
};

}  // namespace bridge
