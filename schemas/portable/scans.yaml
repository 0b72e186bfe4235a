# Cumulative sums, products and extremes.
schema_version: 1

ops:
  cumsum: {launcher: {function: scans.cumsum, contiguous: true, inplace_safe: true}}
  cumprod: {launcher: {function: scans.cumprod, contiguous: true, inplace_safe: true}}
  _logcumsumexp: {launcher: {function: scans.logcumsumexp, contiguous: true, dtypes: [floating]}}
  _cummax_helper: {launcher: {function: scans.cummax, contiguous: true}}
  _cummin_helper: {launcher: {function: scans.cummin, contiguous: true}}
