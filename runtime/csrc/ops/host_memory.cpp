#include "host_memory.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <ATen/EmptyTensor.h>
#include <numpy/arrayobject.h>
#include <sys/mman.h>

#include "../device/allocator.h"

namespace bridge {
namespace {

constexpr const char* kHandlerCapsule = "mem_handler";

PyDataMemAllocator numpys_own;

void give_up_cached_blocks() noexcept {
  // This waits for the driver, whose threads may want the GIL.
  std::optional<py::gil_scoped_release> released;
  if (PyGILState_Check()) released.emplace();
  try {
    device_allocator().emptyCache();
  } catch (const c10::Error& error) {
    TORCH_WARN(error.what_without_backtrace());
  }
}

// NumPy does the same for its arrays. Faulting in small pages takes longer than the cast that fills
// them.
void advise_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t nbytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = 2 << 20;
  if (nbytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, start, nbytes)) {
    madvise(start, nbytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

template <auto function>
void* reclaiming(auto... arguments) {
  if (void* memory = (numpys_own.*function)(arguments...)) return memory;
  give_up_cached_blocks();
  return (numpys_own.*function)(arguments...);
}

}  // namespace

at::Tensor new_host_tensor(at::IntArrayRef sizes, at::IntArrayRef strides, at::ScalarType dtype) {
  at::Tensor tensor;
  try {
    tensor = at::detail::empty_strided_cpu(sizes, strides, dtype);
  } catch (const c10::Error&) {
    give_up_cached_blocks();
    tensor = at::detail::empty_strided_cpu(sizes, strides, dtype);
  }
  advise_huge_pages(tensor.mutable_data_ptr(), tensor.nbytes());
  return tensor;
}

void let_numpy_reclaim(py::handle context) {
  if (PyArray_ImportNumPyAPI() < 0) throw py::error_already_set();
  static PyDataMem_Handler handler = *static_cast<PyDataMem_Handler*>(
      PyCapsule_GetPointer(PyDataMem_DefaultHandler, kHandlerCapsule));
  numpys_own = handler.allocator;
  handler.allocator.malloc = reclaiming<&PyDataMemAllocator::malloc, void*, size_t>;
  handler.allocator.calloc = reclaiming<&PyDataMemAllocator::calloc, void*, size_t, size_t>;
  handler.allocator.realloc = reclaiming<&PyDataMemAllocator::realloc, void*, void*, size_t>;
  context.attr("run")(py::cpp_function(
      [] { Py_XDECREF(PyDataMem_SetHandler(py::capsule(&handler, kHandlerCapsule).ptr())); }));
}

}  // namespace bridge
