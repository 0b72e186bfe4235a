# Pooling and unpooling. PyTorch implements one-dimensional pooling with the 2-d operators.
schema_version: 1

ops:
  avg_pool2d: {launcher: {function: average_pooling.avg_pool2d, dtypes: [floating, int64]}}
  avg_pool2d_backward:
    launcher: {function: average_pooling.avg_pool2d_backward, dtypes: [floating]}
  avg_pool3d: {launcher: {function: average_pooling.avg_pool3d, dtypes: [floating, int64]}}
  avg_pool3d_backward:
    launcher: {function: average_pooling.avg_pool3d_backward, dtypes: [floating]}

  _adaptive_avg_pool2d:
    launcher: {function: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  adaptive_avg_pool2d.out:
    launcher: {function: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  _adaptive_avg_pool2d_backward:
    launcher: {function: average_pooling.adaptive_avg_pool2d_backward, dtypes: [floating]}
  _adaptive_avg_pool3d:
    launcher: {function: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  adaptive_avg_pool3d.out:
    launcher: {function: average_pooling.adaptive_avg_pool, dtypes: [floating]}
  _adaptive_avg_pool3d_backward:
    launcher: {function: average_pooling.adaptive_avg_pool3d_backward, dtypes: [floating]}
  adaptive_avg_pool3d_backward.grad_input:
    launcher: {function: average_pooling.adaptive_avg_pool3d_backward, dtypes: [floating]}

  max_pool2d_with_indices:
    launcher: {function: max_pooling.max_pool2d, dtypes: [floating, integer]}
  max_pool2d_with_indices_backward:
    launcher: {function: max_pooling.max_pool2d_backward, dtypes: [floating]}
  max_pool3d_with_indices:
    launcher: {function: max_pooling.max_pool3d, dtypes: [floating, integer]}
  max_pool3d_with_indices_backward:
    launcher: {function: max_pooling.max_pool3d_backward, dtypes: [floating]}

  adaptive_max_pool2d: {launcher: {function: max_pooling.adaptive_max_pool, dtypes: [floating]}}
  adaptive_max_pool2d_backward:
    launcher: {function: max_pooling.max_pool2d_backward, dtypes: [floating]}
  adaptive_max_pool3d: {launcher: {function: max_pooling.adaptive_max_pool, dtypes: [floating]}}
  adaptive_max_pool3d_backward:
    launcher: {function: max_pooling.max_pool3d_backward, dtypes: [floating]}

  fractional_max_pool2d: {launcher: {function: max_pooling.fractional_max_pool, dtypes: [floating]}}
  fractional_max_pool2d_backward:
    launcher: {function: max_pooling.max_pool2d_backward, dtypes: [floating]}
  fractional_max_pool3d: {launcher: {function: max_pooling.fractional_max_pool, dtypes: [floating]}}
  fractional_max_pool3d_backward:
    launcher: {function: max_pooling.max_pool3d_backward, dtypes: [floating]}

  max_unpool2d: {launcher: {function: max_pooling.max_unpool, dtypes: [floating]}}
  max_unpool3d: {launcher: {function: max_pooling.max_unpool, dtypes: [floating]}}
