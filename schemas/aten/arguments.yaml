# What an argument's name means in any operator. ATen's signatures do not say, but name them alike.
usual:
  # CUDA reads these on the host. They hold only for ATen's operators.
  on_host: [input_lengths, target_lengths, batch_sizes]
  scalars_on_host: [value, values, lr]
  # PyTorch makes a tensor of these numbers, which wraps. A bound or an exponent keeps its value.
  wraps: [self, other, element, test_element]
  may_overlap: [value]
  # Batch norm only reads its statistics in evaluation.
  enables_writes: [training]
  scalar_operands: [self, other, exponent, x, n, min, max]
  selectors: [condition, mask]
