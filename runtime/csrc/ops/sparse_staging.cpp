#include "sparse_staging.h"

#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>

#include "../device/backend.h"
#include "../device/copies.h"
#include "../device/storage.h"

namespace bridge {
namespace {

using ConvertMember = c10::function_ref<at::Tensor(const at::Tensor&)>;

at::SparseTensorImpl& as_coo(const at::Tensor& tensor) {
  return static_cast<at::SparseTensorImpl&>(*tensor.unsafeGetTensorImpl());
}

at::SparseCsrTensorImpl& as_compressed(const at::Tensor& tensor) {
  return static_cast<at::SparseCsrTensorImpl&>(*tensor.unsafeGetTensorImpl());
}

// Of the model's layout and dtype, on the CPU or on the current device.
at::Tensor blank_sparse_like(const at::Tensor& model, c10::DeviceType device) {
  const c10::DispatchKeySet keys(model.options().device(device).computeDispatchKey());
  if (model.is_sparse()) return at::detail::make_tensor<at::SparseTensorImpl>(keys, model.dtype());
  return at::detail::make_tensor<at::SparseCsrTensorImpl>(keys, device, model.layout(),
                                                          model.dtype());
}

void assemble(const at::Tensor& tensor, const at::Tensor& model, ConvertMember convert) {
  tensor._set_conj(model.is_conj());
  tensor._set_neg(model.is_neg());
  if (model.is_sparse()) {
    const at::SparseTensorImpl& from = as_coo(model);
    const at::Tensor indices = convert(from.indices());
    const at::Tensor values = convert(from.values());
    at::SparseTensorImpl& to = as_coo(tensor);
    to.raw_resize_(from.sparse_dim(), from.dense_dim(), model.sizes());
    to.set_indices_and_values_unsafe(indices, values);
    to.set_coalesced(from.coalesced());
    return;
  }
  const at::SparseCsrTensorImpl& from = as_compressed(model);
  at::SparseCsrTensorImpl& to = as_compressed(tensor);
  to.set_member_tensors(convert(from.compressed_indices()), convert(from.plain_indices()),
                        convert(from.values()), model.sizes());
  to.set_layout(model.layout());
}

}  // namespace

std::vector<at::Tensor> members_of(const at::Tensor& sparse) {
  if (sparse.is_sparse()) return {as_coo(sparse).indices(), as_coo(sparse).values()};
  const at::SparseCsrTensorImpl& impl = as_compressed(sparse);
  return {impl.compressed_indices(), impl.plain_indices(), impl.values()};
}

at::Tensor upload_dense(const at::Tensor& host) {
  at::Tensor tensor = host.is_non_overlapping_and_dense()
                          ? new_tensor(host.sizes(), host.strides(), host.scalar_type())
                          : new_tensor(host.sizes(), host.scalar_type());
  copy_tensor(tensor, host);
  return tensor;
}

at::Tensor SparseStaging::stage(const at::Tensor& tensor, Access access) {
  if (tensor.is_cpu()) return tensor;
  const at::Tensor host = blank_sparse_like(tensor, c10::kCPU);
  assemble(host, tensor, [&](const at::Tensor& member) {
    const at::Tensor staged = access == Access::Write ? dense_.modify(member) : dense_.read(member);
    return staged_.emplace_back(Member{member, staged, access}).host;
  });
  return host;
}

void SparseStaging::commit_members() {
  for (const Member& member : staged_) {
    if (member.access == Access::Write) dense_.commit(member.device, member.host);
  }
}

void SparseStaging::commit(const at::Tensor& tensor, const at::Tensor& host) {
  assemble(tensor, host, [&](const at::Tensor& member) { return on_device(member); });
}

at::Tensor SparseStaging::upload(const at::Tensor& host) {
  const at::Tensor tensor = blank_sparse_like(host, kDeviceType);
  commit(tensor, host);
  return tensor;
}

at::Tensor SparseStaging::on_device(const at::Tensor& host) {
  for (const Member& member : staged_) {
    if (member.host.is_same(host)) return member.device;
  }
  for (const Member& member : staged_) {
    if (!member.host.is_alias_of(host)) continue;
    // The CPU may have grown the storage, so this starts empty and is then given its sizes.
    const at::Tensor view =
        view_of(member.device, host.scalar_type(), {0}, {1}, host.storage_offset());
    restride(view, host.sizes(), host.strides());
    view._set_conj(host.is_conj());
    view._set_neg(host.is_neg());
    if (member.access == Access::Write) dense_.commit(view, host);
    return view;
  }
  return upload_dense(host);
}

}  // namespace bridge
