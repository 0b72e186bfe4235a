# Pooling and unpooling. PyTorch implements one-dimensional pooling with the 2-d operators.
schema_version: 1

ops:
  avg_pool2d: {kernel: average_pooling.avg_pool2d, dtypes: [floating, int64]}
  avg_pool2d_backward: {kernel: average_pooling.avg_pool2d_backward, dtypes: [floating]}
  avg_pool3d: {kernel: average_pooling.avg_pool3d, dtypes: [floating, int64]}
  avg_pool3d_backward: {kernel: average_pooling.avg_pool3d_backward, dtypes: [floating]}

  _adaptive_avg_pool2d: {kernel: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  _adaptive_avg_pool2d_backward:
    kernel: average_pooling.adaptive_avg_pool2d_backward
    dtypes: [floating]
  _adaptive_avg_pool3d: {kernel: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  _adaptive_avg_pool3d_backward:
    kernel: average_pooling.adaptive_avg_pool3d_backward
    dtypes: [floating]
  adaptive_avg_pool2d.out: {kernel: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  adaptive_avg_pool3d.out: {kernel: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  adaptive_avg_pool3d_backward.grad_input:
    kernel: average_pooling.adaptive_avg_pool3d_backward
    dtypes: [floating]

  max_pool2d_with_indices:
    kernel: max_pooling.max_pool2d
    dtypes: [floating, integer]
    widen: false
  max_pool2d_with_indices_backward:
    kernel: max_pooling.max_pool2d_backward
    dtypes: [floating]
    widen: false
  max_pool3d_with_indices:
    kernel: max_pooling.max_pool3d
    dtypes: [floating, integer]
    widen: false
  max_pool3d_with_indices_backward:
    kernel: max_pooling.max_pool3d_backward
    dtypes: [floating]
    widen: false
  adaptive_max_pool2d:
    kernel: max_pooling.adaptive_max_pool
    dtypes: [floating]
    widen: false
  adaptive_max_pool2d_backward:
    kernel: max_pooling.max_pool2d_backward
    dtypes: [floating]
    widen: false
  adaptive_max_pool3d:
    kernel: max_pooling.adaptive_max_pool
    dtypes: [floating]
    widen: false
  adaptive_max_pool3d_backward:
    kernel: max_pooling.max_pool3d_backward
    dtypes: [floating]
    widen: false
  fractional_max_pool2d:
    kernel: max_pooling.fractional_max_pool
    dtypes: [floating]
    widen: false
  fractional_max_pool2d_backward:
    kernel: max_pooling.max_pool2d_backward
    dtypes: [floating]
    widen: false
  fractional_max_pool3d:
    kernel: max_pooling.fractional_max_pool
    dtypes: [floating]
    widen: false
  fractional_max_pool3d_backward:
    kernel: max_pooling.max_pool3d_backward
    dtypes: [floating]
    widen: false

  max_unpool2d: {kernel: max_pooling.max_unpool, dtypes: [floating], widen: false}
  max_unpool3d: {kernel: max_pooling.max_unpool, dtypes: [floating], widen: false}
