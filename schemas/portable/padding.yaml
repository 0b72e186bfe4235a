# Padding and shuffling. PyTorch expresses constant and circular padding with fills and copies.
schema_version: 1

ops:
  reflection_pad1d: {launcher: {function: padding.reflection_pad, dtypes: [floating, integer]}}
  reflection_pad1d_backward:
    launcher: {function: padding.reflection_pad_backward, dtypes: [floating]}
  reflection_pad2d: {launcher: {function: padding.reflection_pad, dtypes: [floating, integer]}}
  reflection_pad2d_backward:
    launcher: {function: padding.reflection_pad_backward, dtypes: [floating]}
  reflection_pad3d: {launcher: {function: padding.reflection_pad, dtypes: [floating, integer]}}
  reflection_pad3d_backward:
    launcher: {function: padding.reflection_pad_backward, dtypes: [floating]}

  replication_pad1d: {launcher: {function: padding.replication_pad, dtypes: [floating, integer]}}
  replication_pad1d_backward:
    launcher: {function: padding.replication_pad_backward, dtypes: [floating]}
  replication_pad2d: {launcher: {function: padding.replication_pad, dtypes: [floating, integer]}}
  replication_pad2d_backward:
    launcher: {function: padding.replication_pad_backward, dtypes: [floating]}
  replication_pad3d: {launcher: {function: padding.replication_pad, dtypes: [floating, integer]}}
  replication_pad3d_backward:
    launcher: {function: padding.replication_pad_backward, dtypes: [floating]}

  pixel_shuffle: {launcher: padding.pixel_shuffle}
  pixel_unshuffle: {launcher: padding.pixel_unshuffle}
  channel_shuffle: {launcher: padding.channel_shuffle}
