# Factorizations, solvers and eigenproblems, in the four dtypes that LAPACK has.
schema_version: 1

ops:
  linalg_lu_factor_ex:
    kernel: lu.lu_factor_ex
    dtypes: &lapack [float32, float64, complex64, complex128]
  linalg_lu: {kernel: lu.lu, dtypes: *lapack}
  lu_unpack: {kernel: lu.lu_unpack}
  linalg_lu_solve: {kernel: lu.lu_solve, dtypes: *lapack}
  _linalg_solve_ex: {kernel: lu.solve_ex, dtypes: *lapack}
  linalg_inv_ex: {kernel: lu.inv_ex, dtypes: *lapack}
  _linalg_det: {kernel: lu.det, dtypes: *lapack}
  _linalg_slogdet: {kernel: lu.slogdet, dtypes: *lapack}

  linalg_solve_triangular:
    kernel: triangular.solve_triangular
    # The kernel lays its result out column by column, as the CPU does.
    output: &as_returned {memory_format: torch.preserve_format}
    dtypes: *lapack
  triangular_solve: {kernel: triangular.triangular_solve, dtypes: *lapack}
  linalg_cholesky_ex: {kernel: triangular.cholesky_ex, dtypes: *lapack}
  cholesky: {kernel: triangular.cholesky, output: *as_returned, dtypes: *lapack}
  _cholesky_solve_helper: {kernel: triangular.cholesky_solve, output: *as_returned, dtypes: *lapack}
  cholesky_inverse: {kernel: triangular.cholesky_inverse, output: *as_returned, dtypes: *lapack}
  linalg_ldl_factor_ex: {kernel: triangular.ldl_factor_ex, dtypes: *lapack}
  linalg_ldl_solve: {kernel: triangular.ldl_solve, dtypes: *lapack}

  linalg_qr: {kernel: orthogonal.qr, dtypes: *lapack}
  geqrf: {kernel: orthogonal.geqrf, output: [*as_returned, {}], dtypes: *lapack}
  linalg_householder_product:
    kernel: orthogonal.householder_product
    output: *as_returned
    dtypes: *lapack
  ormqr: {kernel: orthogonal.ormqr, output: *as_returned, dtypes: *lapack}
  linalg_lstsq: {kernel: orthogonal.lstsq, output: [*as_returned, {}, {}, {}], dtypes: *lapack}

  _linalg_svd: {kernel: spectral.svd, dtypes: *lapack}
  _linalg_eigh: {kernel: spectral.eigh, dtypes: *lapack}
  linalg_eig: {kernel: spectral.eig, output: [{}, *as_returned], dtypes: *lapack}
  _linalg_eigvals: {kernel: spectral.eigvals, dtypes: *lapack}
  linalg_eigvals: {kernel: spectral.eigvals, dtypes: *lapack}
  linalg_matrix_exp: {kernel: spectral.matrix_exp, dtypes: [floating, complex]}
