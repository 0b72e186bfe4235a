// NumPy arrays over tensors' memory, and results copied back. All of it needs the GIL.
#pragma once

#include <torch/csrc/utils/pybind.h>

#include "../device/staging.h"

namespace bridge {

// Takes a dict from torch.dtype to np.dtype, and a function that gives more when one is missing.
void initialize_arrays(const py::dict& dtypes, py::object rare_dtypes);

py::object numpy_dtype(at::ScalarType dtype);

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

 private:
  py::object array_;
  at::ScalarType dtype_;
};

// The arrays of one call.
class Arrays {
 public:
  ~Arrays();

  py::object read(const at::Tensor& tensor, at::ScalarType dtype);
  // Arrays whose contents reach the tensor in `finish`.
  py::object modify(const at::Tensor& tensor, at::ScalarType dtype);
  py::object overwrite(const at::Tensor& tensor, at::ScalarType dtype, bool needs_temporary);
  void finish();

  void store(const ResultArray& result, const at::Tensor& tensor);

 private:
  struct Written {
    at::Tensor tensor;
    at::Tensor host;       // staged memory that the kernel wrote to, or
    py::object temporary;  // an array of its own
  };

  // The tensor's memory must be the host's to read.
  py::object array_over(const at::Tensor& tensor, bool writable);
  py::object in_place(const at::Tensor& tensor, bool keep_contents);
  static void wait_for_device();

  Staging staging_;
  std::vector<Written> written_;
  c10::SmallVector<std::pair<py::object, c10::Storage>, 6> lent_;
};

}  // namespace bridge
