// Prepares a call's tensors for a kernel. All kinds of kernel share this code.
#pragma once

#include "../device/staging.h"
#include "aliases.h"

namespace bridge {

enum class Residence { Host, Device };

// What a kernel needs of its tensors. On the device, pointwise operands are also broadcast.
struct Needs {
  Residence residence;
  bool widen = false;  // half types as float32
  bool contiguous = false;
  bool inplace_safe = false;
};

// Gives each tensor promoted, with no conjugate or negative bit, and in memory that the kernel can
// reach. A tensor that does not meet the kernel's needs is replaced with a temporary (a
// "stand-in"), and `write_back` copies what the kernel wrote to the call's own tensors.
class Operands {
 public:
  Operands(const Call& call, const Needs& needs);

  // The dtypes in which the kernel sees an argument, and a result.
  at::ScalarType dtype_of(size_t index, const at::Tensor& tensor) const;
  at::ScalarType working_dtype(at::ScalarType dtype) const;

  at::Tensor input(size_t index, const at::Tensor& tensor);
  // An input that is about to be packed. It keeps its strides, so that the packed copy is cached on
  // the argument's own storage and not on a temporary's.
  at::Tensor input_to_pack(size_t index, const at::Tensor& tensor);
  at::Scalar scalar(size_t index) const;
  // The output must be ready. Ask for all inputs first.
  at::Tensor output(const Output& output);
  // Like `input` and `output`, but in a given dtype, for a kernel that does its own broadcasting.
  at::Tensor input_as(size_t index, const at::Tensor& tensor, at::ScalarType dtype);
  at::Tensor output_as(const Output& output, at::ScalarType dtype);
  // The tensor's own memory, for the kernel to overwrite. Undefined if it does not meet the
  // kernel's needs.
  at::Tensor in_place(const at::Tensor& tensor, at::ScalarType dtype);
  void write_back();

  // Casts and broadcasts `result`, which is in the kernel's memory (host or device), into `tensor`.
  void store(at::Tensor result, const at::Tensor& tensor);

 private:
  bool on_host() const { return needs_.residence == Residence::Host; }
  bool is_promoted(size_t index) const;
  bool is_viewed(size_t index) const;
  bool loses_a_host_scalar() const;
  bool suits(const at::Tensor& tensor, at::ScalarType dtype) const;
  bool suits_writing(const at::Tensor& tensor, at::ScalarType dtype) const;

  at::Tensor mutated(const at::Tensor& tensor, at::ScalarType dtype);
  at::Tensor widened_in_place(const at::Tensor& tensor, at::ScalarType dtype);
  at::Tensor read_on_host(size_t index, const at::Tensor& tensor, at::ScalarType dtype);
  at::Tensor broadcast(size_t index, const at::Tensor& tensor) const;
  at::Tensor read_on_device(size_t index, at::Tensor tensor, at::ScalarType dtype);
  at::Tensor converted(const at::Tensor& tensor, at::ScalarType dtype);
  at::Tensor writable(const at::Tensor& tensor, bool keep_contents);
  at::Tensor stand_in(const at::Tensor& tensor, at::Tensor temporary);

  using Pairs = std::vector<std::pair<at::Tensor, at::Tensor>>;

  const Call& call_;
  const Needs& needs_;
  const bool widens_promoted_;
  const Aliases aliases_;
  Staging staging_;
  Pairs widened_storages_;  // a tensor, and a stand-in for all of its storage
  Pairs mirrored_;          // a tensor, and the staged memory that the kernel writes for it
  Pairs replaced_;          // a tensor, and its stand-in
};

}  // namespace bridge
