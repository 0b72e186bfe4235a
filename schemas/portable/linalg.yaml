# Triangular systems, and the LU and Cholesky factorizations.
schema_version: 1

vars:
  reals: &reals {dtypes: [float32, float64]}

ops:
  linalg_solve_triangular: {launcher: {function: triangular.solve_triangular, <<: *reals}}
  triangular_solve: {launcher: {function: triangular.triangular_solve, <<: *reals}}
  linalg_cholesky_ex: {launcher: {function: triangular.cholesky_ex, <<: *reals}}
  cholesky: {launcher: {function: triangular.cholesky, <<: *reals}}
  _cholesky_solve_helper: {launcher: {function: triangular.cholesky_solve, <<: *reals}}
  cholesky_inverse: {launcher: {function: triangular.cholesky_inverse, <<: *reals}}

  linalg_lu_factor_ex: {launcher: {function: lu.lu_factor_ex, <<: *reals}}
  linalg_lu: {launcher: {function: lu.lu, <<: *reals}}
  lu_unpack: {launcher: {function: lu.lu_unpack, <<: *reals}}
  linalg_lu_solve: {launcher: {function: lu.lu_solve, <<: *reals}}
  _linalg_solve_ex: {launcher: {function: lu.solve_ex, <<: *reals}}
  linalg_inv_ex: {launcher: {function: lu.inv_ex, <<: *reals}}
  _linalg_det: {launcher: {function: lu.det, <<: *reals}}
  _linalg_slogdet: {launcher: {function: lu.slogdet, <<: *reals}}
