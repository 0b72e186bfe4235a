// Sparse tensors as the host sees them, for the length of one operator.
#pragma once

#include <vector>

#include "../device/pending.h"
#include "../device/staging.h"

namespace bridge {

inline bool is_sparse(const at::Tensor& tensor) {
  return tensor.key_set().has_any(c10::sparse_ks | c10::sparse_csr_ks);
}

// A sparse tensor has no memory of its own, only dense members: its indices and its values.
std::vector<at::Tensor> members_of(const at::Tensor& sparse);

// A CPU kernel may write to a member, resize it, replace it, or share it with a result. The device
// tensors end up sharing members exactly as the host tensors do, because programs write through
// `values()`.
class SparseStaging {
 public:
  explicit SparseStaging(Staging& dense) : dense_(dense) {}

  // A host tensor over the staged members. A CPU tensor passes through.
  at::Tensor stage(const at::Tensor& tensor, Access access);
  // Writes back the members that were staged for writing. Call it before `commit` and `upload`.
  void commit_members();
  // Gives a device tensor the sizes, flags and members that its host tensor now has.
  void commit(const at::Tensor& tensor, const at::Tensor& host);
  at::Tensor upload(const at::Tensor& host);

 private:
  struct Member {
    at::Tensor device;
    at::Tensor host;
    Access access;
  };

  at::Tensor on_device(const at::Tensor& host_member);

  Staging& dense_;
  std::vector<Member> staged_;
};

// Copies a dense CPU tensor to the current device. Its strides are kept if it has no gaps or
// overlaps.
at::Tensor upload_dense(const at::Tensor& host);

}  // namespace bridge
