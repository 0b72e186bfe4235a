# The generated device kernels, which `extends: portable` names.
schema_version: 1

extends:
  - pointwise.yaml
  - activations.yaml
  - special.yaml
  - factories.yaml
  - random.yaml
  - optimizers.yaml
  - reductions.yaml
  - scans.yaml
  - sorting.yaml
  - indexing.yaml
  - shapes.yaml
  - padding.yaml
  - matmul.yaml
  - convolution.yaml
  - pooling.yaml
  - resampling.yaml
  - softmax.yaml
  - normalization.yaml
  - losses.yaml
  - linalg.yaml
