#include "operands.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <c10/util/strides.h>

#include "../device/copies.h"
#include "../device/descriptors.h"
#include "../device/storage.h"
#include "../device/stored_copies.h"
#include "../device/streams.h"
#include "../device/transfer.h"
#include "host_memory.h"
#include "outputs.h"
#include "promotion.h"

namespace bridge {
namespace {

// Queues the upload without waiting for it, or each `x * 2` would drain the stream.
at::Tensor upload_operand(const at::Tensor& host, at::ScalarType dtype) {
  at::Tensor tensor = new_tensor(host.sizes(), dtype);
  if (is_narrowed(dtype)) check_fits_int32(host);
  const at::Tensor packed =
      host.to(stored_dtype(dtype), false, /*copy=*/true, at::MemoryFormat::Contiguous);
  queue_upload(stored(tensor, Access::Write).mutable_data_ptr(), packed.const_data_ptr(),
               packed.nbytes());
  keep_until_done(packed.storage(), current_stream(-1));
  return tensor;
}

// The 2 of `x * 2` arrives as a CPU tensor. This casts it to float32 faster than ATen does.
at::Tensor float32_scalar(const at::Tensor& number) {
  at::Tensor scalar = at::detail::empty_cpu({}, at::kFloat);
  *static_cast<float*>(scalar.mutable_data_ptr()) =
      number.scalar_type() == at::kDouble ? static_cast<float>(*number.const_data_ptr<double>())
                                          : static_cast<float>(*number.const_data_ptr<int64_t>());
  return scalar;
}

// Waits until the host may use the tensor's memory. It is called for each tensor, and not once for
// the call, because allocating or growing an output can queue more work.
const at::Tensor& once_idle(const at::Tensor& tensor) {
  check_backed(tensor);
  if (backend().asynchronous) synchronize_stream(current_stream(-1));
  return tensor;
}

// Narrows `tensor` to length 1 along each dimension in which `expanded`, of the same shape, has
// stride 0.
at::Tensor without_repeats(at::Tensor tensor, const at::Tensor& expanded) {
  for (int64_t dim = 0; dim < expanded.dim(); ++dim) {
    if (expanded.stride(dim) == 0 && expanded.size(dim) > 1) tensor = tensor.narrow(dim, 0, 1);
  }
  return tensor;
}

// ATen's fast casts are for contiguous tensors, so two of one dense layout are given to it flat.
void copy_on_host(const at::Tensor& to, const at::Tensor& from) {
  if (to.is_contiguous() || !to.is_non_overlapping_and_dense() || to.sizes() != from.sizes() ||
      to.strides() != from.strides()) {
    to.copy_(from);
  } else {
    to.as_strided({to.numel()}, {1}).copy_(from.as_strided({to.numel()}, {1}));
  }
}

at::Tensor host_copy(const at::Tensor& host, at::ScalarType dtype) {
  const at::Tensor distinct = without_repeats(host, host);
  const at::IntArrayRef sizes = distinct.sizes();
  const at::Tensor copy =
      distinct.is_non_overlapping_and_dense()
          ? new_host_tensor(sizes, distinct.strides(), dtype)
          : new_host_tensor(sizes, at::infer_dense_strides(sizes, distinct.strides()), dtype);
  copy_on_host(copy, distinct);
  return distinct.is_same(host) ? copy : copy.expand(host.sizes());
}

// The dimension with the smallest stride, ignoring those of size 1 or stride 0. -1 if there is
// none.
int64_t innermost_dimension(const at::Tensor& tensor) {
  int64_t innermost = -1;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) <= 1 || tensor.stride(dim) == 0) continue;
    if (innermost < 0 || tensor.stride(dim) < tensor.stride(innermost)) innermost = dim;
  }
  return innermost;
}

// NumPy 2.4 gives wrong values from np.negative, np.isfinite and similar ufuncs when their inner
// loop has a stride other than 1 in `out`. That loop runs along the dimension that is innermost in
// all operands, or else along the last dimension.
bool is_written_consecutively(const at::Tensor& out, const Call& call) {
  if (out.is_contiguous() || is_expanded(out)) return true;
  const int64_t inner = innermost_dimension(out);
  if (out.stride(inner) != 1) return false;
  if (c10::multiply_integers(out.sizes().slice(inner + 1)) == 1) return true;
  bool agree = true;
  for (const c10::IValue& argument : call.inputs()) {
    for_each_tensor(argument, [&](const at::Tensor& input) {
      if (input.sizes() != out.sizes() || input.stride(inner) == 0) return;
      agree &= innermost_dimension(input) == inner;
    });
  }
  return agree;
}

}  // namespace

Operands::Operands(const Call& call, const Needs& needs)
    : call_(call),
      needs_(needs),
      widens_promoted_(!on_host() && loses_a_host_scalar()),
      aliases_(call) {}

bool Operands::is_promoted(size_t index) const {
  return call_.promoted && call_.op.is_operand(index) && !call_.kernel_writes(index);
}

bool Operands::is_viewed(size_t index) const {
  return std::ranges::any_of(call_.signature.results, [&](const Result& result) {
    return result.is_view && result.alias_of == index;
  });
}

// PyTorch multiplies a half tensor by 1e-8 or 65536 in float32, not by the nearest half.
bool Operands::loses_a_host_scalar() const {
  if (!call_.promoted || rounds_scalars(call_) ||
      !(c10::isReducedFloatingType(*call_.promoted) || call_.promoted == at::kComplexHalf)) {
    return false;
  }
  bool loses = false;
  for (const size_t index : call_.op.operands) {
    for_each_tensor(call_.arguments[index], [&](const at::Tensor& tensor) {
      if (!tensor.is_cpu() || tensor.dim() > 0) return;
      loses |=
          tensor.to(*call_.promoted).item().toComplexDouble() != tensor.item().toComplexDouble();
    });
  }
  return loses;
}

at::ScalarType Operands::working_dtype(at::ScalarType dtype) const {
  const bool widens = needs_.widen || (widens_promoted_ && dtype == call_.promoted);
  if (!c10::isComplexType(dtype)) {
    return widens && c10::isReducedFloatingType(dtype) ? at::kFloat : dtype;
  }
  // NumPy has no complex half.
  return (widens || on_host()) && dtype != at::kComplexDouble ? at::kComplexFloat : dtype;
}

at::ScalarType Operands::dtype_of(size_t index, const at::Tensor& tensor) const {
  if (is_viewed(index)) return tensor.scalar_type();
  if (is_promoted(index)) return working_dtype(*call_.promoted);
  return on_host() ? working_dtype(tensor.scalar_type()) : tensor.scalar_type();
}

bool Operands::suits(const at::Tensor& tensor, at::ScalarType dtype) const {
  return tensor.scalar_type() == dtype && is_materialized(tensor) &&
         (!needs_.contiguous || tensor.is_contiguous());
}

bool Operands::suits_writing(const at::Tensor& tensor, at::ScalarType dtype) const {
  // Most in-place ATen operators that are not pointwise, such as index_put_, write only a few
  // elements. A temporary would copy all the others twice.
  const bool updates_part =
      call_.signature.is_aten && call_.kind == FormKind::InPlace && !call_.op.pointwise;
  return suits(tensor, dtype) &&
         (!on_host() || updates_part || is_written_consecutively(tensor, call_));
}

at::Tensor Operands::input(size_t index, const at::Tensor& tensor) {
  const at::ScalarType dtype = dtype_of(index, tensor);
  if (call_.kernel_writes(index)) return mutated(tensor, dtype);
  if (!on_host()) return read_on_device(index, tensor, dtype);
  // An input that overlaps a mutated argument must show what the kernel writes through that
  // argument.
  const Sharing sharing = aliases_.of(tensor);
  const bool follows_writes = (sharing.has_twin || sharing.overlaps) && !is_viewed(index) &&
                              dtype == working_dtype(tensor.scalar_type());
  return follows_writes ? mutated(tensor, dtype) : read_on_host(index, tensor, dtype);
}

// Mutated arguments that share elements get temporaries that share them too, or a write would be
// lost.
at::Tensor Operands::mutated(const at::Tensor& tensor, at::ScalarType dtype) {
  const Sharing sharing = aliases_.of(tensor);
  const bool keeps_strides = sharing.overlaps || sharing.overwritten;
  if (keeps_strides ? suits(tensor, dtype) : suits_writing(tensor, dtype)) {
    return writable(tensor, /*keep_contents=*/true);
  }
  TORCH_CHECK(!sharing.reinterpreted && (on_host() || !sharing.overwritten), call_.signature.name,
              " writes to two tensors that share only some of their memory, and its kernel needs a "
              "copy of one. ",
              "Pass a clone() of one of them.");
  if (on_host() && sharing.overlaps) return stand_in(tensor, widened_in_place(tensor, dtype));
  if (sharing.has_twin) {
    for (const auto& [other, temporary] : replaced_) {
      if (same_elements(other, tensor)) return temporary;
    }
  }
  return stand_in(tensor, converted(tensor, dtype));
}

// Casts the tensor into a host buffer that mirrors its whole storage, at the same strides and
// offset, so that overlapping tensors still overlap. Pages that no tensor spans are never touched.
at::Tensor Operands::widened_in_place(const at::Tensor& tensor, at::ScalarType dtype) {
  auto found = std::ranges::find_if(widened_storages_, [&](const auto& pair) {
    return pair.first.is_alias_of(tensor) && read_alike(pair.first, tensor);
  });
  if (found == widened_storages_.end()) {
    const auto count = static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize());
    found = widened_storages_.emplace(found, tensor, at::detail::empty_cpu({count}, dtype));
  }
  const at::Tensor host = staging_.read(tensor);
  at::Tensor view = found->second.as_strided(host.sizes(), host.strides(), host.storage_offset());
  without_repeats(view, host).copy_(without_repeats(host, host));
  return view;
}

at::Scalar Operands::scalar(size_t index) const {
  return is_promoted(index) ? promote_scalar(call_, index) : call_.arguments[index].toScalar();
}

at::Tensor Operands::read_on_host(size_t index, const at::Tensor& tensor, at::ScalarType dtype) {
  const at::ScalarType own = tensor.scalar_type();
  // An operand is rounded to a promoted half type before it is widened, unless it is a number.
  if (call_.promoted != own && call_.promoted != dtype && is_promoted(index) && !is_viewed(index) &&
      (tensor.dim() > 0 || rounds_scalars(call_))) {
    return converted(converted(tensor, *call_.promoted), dtype);
  }
  // The caller's CPU tensors are copied, since an array could not keep their memory alive if they
  // were resized.
  if (suits(tensor, dtype) &&
      (!tensor.is_cpu() || tensor.unsafeGetTensorImpl()->is_wrapped_number())) {
    return host_addresses(tensor) ? once_idle(tensor) : staging_.read(tensor);
  }
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number() && dtype == at::kFloat &&
      (own == at::kDouble || own == at::kLong)) {
    return float32_scalar(tensor);
  }
  return converted(tensor, dtype);
}

at::Tensor Operands::broadcast(size_t index, const at::Tensor& tensor) const {
  if (!call_.op.pointwise || call_.outputs.empty() || call_.outputs[0].absent ||
      call_.signature.parameters[index].type != ValueType::Tensor) {
    return tensor;
  }
  const at::IntArrayRef sizes = call_.outputs[0].shape();
  const bool expands = tensor.sizes() != sizes && at::is_expandable_to(tensor.sizes(), sizes);
  return expands ? tensor.expand(sizes) : tensor;
}

at::Tensor Operands::read_on_device(size_t index, at::Tensor tensor, at::ScalarType dtype) {
  if (tensor.is_cpu()) tensor = upload_operand(tensor, dtype);
  // For a kernel that takes strides, cast before broadcasting, while the operand is small. A kernel
  // that needs contiguous operands gets a single copy, made after broadcasting.
  if (!needs_.contiguous && !suits(tensor, dtype)) tensor = converted(tensor, dtype);
  tensor = broadcast(index, tensor);
  return suits(tensor, dtype) ? tensor : converted(tensor, dtype);
}

at::Tensor Operands::converted(const at::Tensor& tensor, at::ScalarType dtype) {
  if (on_host()) return host_copy(staging_.read(tensor), dtype);
  at::Tensor copy = new_tensor(tensor.sizes(), dtype);
  if (!tensor._is_zerotensor()) {
    copy_tensor(copy, tensor);
  } else if (copy.numel() > 0) {
    const at::Tensor zeros = stored(copy, Access::Write);
    fill_bytes(zeros.mutable_data_ptr(), 0, zeros.nbytes());
  }
  return copy;
}

at::Tensor Operands::writable(const at::Tensor& tensor, bool keep_contents) {
  if (!on_host()) return tensor;
  if (host_addresses(tensor)) return once_idle(stored(tensor, Access::Write));
  at::Tensor host = keep_contents ? staging_.modify(tensor) : staging_.overwrite(tensor);
  return mirrored_.emplace_back(tensor, std::move(host)).second;
}

at::Tensor Operands::stand_in(const at::Tensor& tensor, at::Tensor temporary) {
  return replaced_.emplace_back(tensor, std::move(temporary)).second;
}

at::Tensor Operands::in_place(const at::Tensor& tensor, at::ScalarType dtype) {
  return suits(tensor, dtype) ? writable(tensor, /*keep_contents=*/false) : at::Tensor();
}

at::Tensor Operands::input_as(size_t index, const at::Tensor& tensor, at::ScalarType dtype) {
  return !tensor.is_cpu() && suits(tensor, dtype) ? tensor : read_on_device(index, tensor, dtype);
}

at::Tensor Operands::input_to_pack(size_t index, const at::Tensor& tensor) {
  const at::ScalarType dtype = dtype_of(index, tensor);
  if (tensor.is_cpu()) return broadcast(index, upload_operand(tensor, dtype));
  const bool is_plain = tensor.scalar_type() == dtype && is_materialized(tensor);
  return broadcast(index, is_plain ? tensor : converted(tensor, dtype));
}

at::Tensor Operands::output(const Output& output) {
  return output_as(output, working_dtype(*output.dtype));
}

at::Tensor Operands::output_as(const Output& output, at::ScalarType dtype) {
  const at::Tensor& tensor = output.tensor;
  const bool is_safe = !output.given || (output.shape() == tensor.sizes() &&
                                         !call_.overlaps_input(tensor, needs_.inplace_safe));
  if (is_safe && suits_writing(tensor, dtype)) return writable(tensor, /*keep_contents=*/false);
  if (!on_host()) return stand_in(tensor, new_tensor(output.shape(), dtype));
  const bool keeps_order = output.shape() == tensor.sizes() && !tensor.is_contiguous() &&
                           tensor.is_non_overlapping_and_dense() &&
                           is_written_consecutively(tensor, call_);
  const at::DimVector strides =
      keeps_order ? at::DimVector(tensor.strides()) : c10::contiguous_strides(output.shape());
  return stand_in(tensor, new_host_tensor(output.shape(), strides, dtype));
}

void Operands::write_back() {
  for (const auto& [tensor, host] : mirrored_) staging_.commit(tensor, host);
  for (const auto& [tensor, temporary] : replaced_) {
    const at::IntArrayRef sizes = tensor.sizes();
    store(temporary.sizes() == sizes ? temporary : temporary.view(sizes), tensor);
  }
  mirrored_.clear();
  replaced_.clear();
}

void Operands::store(at::Tensor result, const at::Tensor& tensor) {
  if (tensor.numel() == 0) return;
  const at::Tensor target = on_host() ? staging_.overwrite(tensor) : tensor;
  // ATen refuses to copy to an expanded tensor, which some operators may fill.
  at::Tensor to = without_repeats(target, target);
  if (!to.is_same(target)) result = without_repeats(result.expand(target.sizes()), target);
  if (!on_host()) return copy_tensor(to, result);
  copy_on_host(to, result);
  staging_.commit(tensor, target);
}

}  // namespace bridge
