// Views touch no data, so ATen's own functions serve them. ATen builds all other views on the ones
// registered here.
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>

#include "dtypes.h"
#include "library.h"
#include "surfaces.h"

namespace bridge {
namespace {

at::Tensor view_as_dtype(const at::Tensor& self, at::ScalarType dtype) {
  check_device_has(dtype);
  if (is_narrowed(dtype) != is_narrowed(self.scalar_type())) refuse_reinterpretation();
  return at::native::view_dtype(self, dtype);
}

at::Tensor view_as_complex(const at::Tensor& self) {
  at::Tensor view = at::native::view_as_complex(self);
  check_device_has(view.scalar_type());
  return view;
}

}  // namespace

void register_views() {
  torch::Library& aten = aten_implementations();
  aten.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  aten.impl("view", TORCH_FN(at::native::view));
  aten.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  aten.impl("unfold", TORCH_FN(at::native::unfold));
  aten.impl("view_as_real", TORCH_FN(at::native::view_as_real));
  aten.impl("view_as_complex", TORCH_FN(view_as_complex));
  if (backend().refuses_other_dtypes) aten.impl("view.dtype", TORCH_FN(view_as_dtype));
}

}  // namespace bridge
