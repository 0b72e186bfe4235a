# The built-in operator set, which `extends: numpy` names.
schema_version: 1

extends:
  - pointwise.yaml
  - activations.yaml
  - special.yaml
  - factories.yaml
  - random.yaml
  - optimizers.yaml
  - quantization.yaml
  - reductions.yaml
  - sorting.yaml
  - indexing.yaml
  - shapes.yaml
  - ragged.yaml
  - matmul.yaml
  - linalg.yaml
  - fft.yaml
  - convolution.yaml
  - pooling.yaml
  - normalization.yaml
  - losses.yaml
  - sequences.yaml
  - resampling.yaml
