# Defaults that apply to any operator with an argument of one of these names. ATen's signatures do
# not state these facts, but they name such arguments consistently.
usual:
  # Tensors that may be on the CPU, because CUDA's kernels read them on the host. These defaults
  # apply only to ATen's operators.
  on_host: [input_lengths, target_lengths, batch_sizes]
  scalars_on_host: [value, values, lr]
  # PyTorch converts these Python numbers to tensors, so they wrap around in an integer dtype. Other
  # numbers, such as bounds and exponents, keep their values.
  wraps: [self, other, element, test_element]
  may_overlap: [value]
  # Batch norm updates its running statistics only if `training` is true.
  enables_writes: [training]
  scalar_operands: [self, other, exponent, x, n, min, max]
  selectors: [condition, mask]
