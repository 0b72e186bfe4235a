- op: tanh
  dtype: float32
  check: forward
  status: wrong
  reason: The hardware clips.
