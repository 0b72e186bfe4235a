schema_version: 1
backend: {name: acme}
extends: numpy
driver: {sources: [driver.c, kernels.c]}

vars: {licence: Copyright Acme Devices.}
tensor_metadata:
  tiling: {type: str, default: dense}
  bank: {type: int, default: 0}

ops:
  neg:
    device_kernel: {function: acme_neg, dtypes: [float32]}
  # Wrong on purpose, and listed in known_failures.yaml.
  tanh: {expr: "np.clip(self, -1, 1)", kernel: null}
  cos: null
  doubled:
    signature: (Tensor x) -> Tensor
    kernel: mine.doubled
    output: {like: x}
  plus_first:
    signature: (Tensor x, Tensor[][] groups) -> Tensor
    dispatch: {CompositeImplicitAutograd: "x + groups[0][0]"}
  affine:
    signature: (Tensor x, float scale, Scalar shift, int[] more) -> Tensor
    device_kernel: {function: acme_affine, dtypes: [float32]}
    output: {like: x}
