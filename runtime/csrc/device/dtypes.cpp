#include "dtypes.h"

#include <ATen/ops/aminmax.h>

#include "gil.h"
#include "library.h"

namespace bridge {
namespace {

std::string python_name(at::ScalarType dtype) {
  return c10::str("torch.", c10::getDtypeNames(dtype).first);
}

// The device's dtype of the same category (floating, complex or integer) to suggest in an error.
std::optional<at::ScalarType> nearest_held(at::ScalarType dtype) {
  const auto order = c10::isFloatingType(dtype)  ? std::vector{at::kFloat, at::kBFloat16, at::kHalf}
                     : c10::isComplexType(dtype) ? std::vector{at::kComplexFloat}
                                                 : std::vector{at::kInt, at::kLong, at::kShort};
  const auto found = std::ranges::find_if(order, device_has);
  return found == order.end() ? std::nullopt : std::optional(*found);
}

// Tensor printing and GradScaler convert to float64 on all but a few hard-coded devices, and
// Inductor makes real float16 constants to trace its attention patterns. float32 does as well for
// all three, but none offers a hook, so they are recognised by the calling Python module.
bool is_called_by_one_that_float32_serves() {
  if (!Py_IsInitialized()) return false;
  const HeldGil gil;
  PyObject* globals = PyEval_GetGlobals();
  PyObject* name = globals ? PyDict_GetItemString(globals, "__name__") : nullptr;
  const auto is = [&](const char* module) {
    return PyUnicode_CompareWithASCIIString(name, module) == 0;
  };
  return name && PyUnicode_Check(name) &&
         (is("torch._tensor_str") || is("torch.amp.grad_scaler") ||
          is("torch._inductor.fx_passes.fuse_attention"));
}

[[noreturn]] void refuse(const std::string& message) {
  ++dtype_refusals;
  TORCH_CHECK(!may_serve_python_operator, message);
  TORCH_CHECK_TYPE(false, message);
}

}  // namespace

void refuse_dtype(at::ScalarType dtype) {
  std::string held;
  for (const at::ScalarType each : backend().dtypes) {
    held += c10::str(held.empty() ? "" : ", ", c10::getDtypeNames(each).first);
  }
  const std::optional<at::ScalarType> nearest = nearest_held(dtype);
  const std::string cast =
      nearest ? c10::str("Use ", python_name(*nearest), ", as in .to('", backend().name, "', ",
                         python_name(*nearest), "), or keep this tensor on the CPU.")
              : "Keep this tensor on the CPU.";
  const std::string message =
      c10::str("Cannot make a ", python_name(dtype), " tensor on ", backend().name,
               ", which has only ", held, ". ", cast,
               dtype == at::kLong ? " The schema's `backend.narrow` can hold int64 as int32." : "");
  refuse(message);
}

void refuse_reinterpretation() {
  refuse(c10::str(backend().name, " holds int64 as int32, so the same memory cannot be ",
                  "both int64 and another dtype. Convert with .to(dtype), or reinterpret the ",
                  "bytes on the CPU."));
}

at::ScalarType granted_dtype(at::ScalarType wanted) {
  const bool may_get_float =
      c10::isFloatingType(wanted) && !device_has(wanted) && device_has(at::kFloat);
  return may_get_float && is_called_by_one_that_float32_serves() ? at::kFloat : wanted;
}

void check_fits_int32(const at::Scalar& value) {
  if (value.isComplex() || value.isBoolean()) return;
  const double whole = std::trunc(value.toDouble());
  TORCH_CHECK(whole >= INT32_MIN && whole <= INT32_MAX, "The value ", value,
              " does not fit: ", backend().name,
              " holds int64 as int32. Use values from -2**31 to 2**31 - 1, or ",
              "keep this tensor on the CPU.");
}

void check_fits_int32(const at::Tensor& host) {
  if (host.numel() == 0 || host.scalar_type() == at::kBool || host.scalar_type() == at::kInt)
    return;
  const c10::impl::ExcludeDispatchKeyGuard plain_dispatch(kKeysAboveKernels | c10::python_ks);
  const auto [least, most] =
      at::aminmax(host.scalar_type() == at::kLong ? host : host.to(at::kDouble));
  check_fits_int32(least.item());
  check_fits_int32(most.item());
}

}  // namespace bridge
