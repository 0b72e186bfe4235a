#include "host_memory.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "../device/allocator.h"

namespace bridge {
namespace {

constexpr const char* kHandlerCapsule = "mem_handler";

PyDataMemAllocator numpys_own;

template <auto function>
void* reclaiming(auto... arguments) {
  if (void* memory = (numpys_own.*function)(arguments...)) return memory;
  give_up_cached_blocks();
  return (numpys_own.*function)(arguments...);
}

}  // namespace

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
