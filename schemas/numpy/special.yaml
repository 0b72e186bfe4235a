# Special functions. Integer operands become floating, so `dtypes` need not name them.
schema_version: 1

ops:
  # The error function and the normal distribution
  erf: {kernel: gelu.erf, inplace_safe: true, dtypes: [floating]}
  erfc: {kernel: special.erfc, dtypes: [floating]}
  erfinv: {kernel: special.erfinv, dtypes: [floating]}
  special_erfcx: {expr: scipy.special.erfcx(self), dtypes: [float32, float64]}
  special_ndtri: {expr: scipy.special.ndtri(self), dtypes: [float32, float64]}
  special_log_ndtr: {expr: scipy.special.log_ndtr(self), dtypes: [float32, float64]}

  # Logarithms in statistics
  logit: {kernel: special.logit, dtypes: [floating]}
  logit_backward: {kernel: special.logit_backward, dtypes: [floating]}
  xlogy.Tensor: {expr: 'scipy.special.xlogy(self, other)', dtypes: [floating]}
  special_xlog1py: {expr: 'scipy.special.xlog1py(self, other)', dtypes: [floating]}
  special_entr: {expr: scipy.special.entr(self), dtypes: [floating]}

  # The gamma function
  lgamma: {kernel: special.lgamma, dtypes: [floating]}
  mvlgamma: {kernel: special.mvlgamma, dtypes: [floating]}
  digamma: {kernel: special.digamma, dtypes: [floating]}
  polygamma: {kernel: special.polygamma, dtypes: [floating]}
  igamma: {expr: 'scipy.special.gammainc(self, other)', dtypes: [floating]}
  igammac: {kernel: special.igammac, dtypes: [floating]}
  special_zeta: {expr: 'scipy.special.zeta(self, other)', dtypes: [float32, float64]}

  # Bessel and Airy functions
  i0: {expr: scipy.special.i0(self), dtypes: [floating]}
  special_i0e: {expr: scipy.special.i0e(self), dtypes: [floating]}
  special_i1: {expr: scipy.special.i1(self), dtypes: [floating]}
  special_i1e: {kernel: special.i1e, dtypes: [floating]}
  special_bessel_j0: {expr: scipy.special.j0(self), dtypes: [float32, float64]}
  special_bessel_j1: {expr: scipy.special.j1(self), dtypes: [float32, float64]}
  special_bessel_y0: {expr: scipy.special.y0(self), dtypes: [float32, float64]}
  special_bessel_y1: {expr: scipy.special.y1(self), dtypes: [float32, float64]}
  special_modified_bessel_i0: {expr: scipy.special.i0(self), dtypes: [float32, float64]}
  special_modified_bessel_i1: {expr: scipy.special.i1(self), dtypes: [float32, float64]}
  special_modified_bessel_k0: {expr: scipy.special.k0(self), dtypes: [float32, float64]}
  special_modified_bessel_k1: {expr: scipy.special.k1(self), dtypes: [float32, float64]}
  special_scaled_modified_bessel_k0: {expr: scipy.special.k0e(x), dtypes: [float32, float64]}
  special_scaled_modified_bessel_k1: {expr: scipy.special.k1e(x), dtypes: [float32, float64]}
  special_spherical_bessel_j0: {kernel: special.spherical_bessel_j0, dtypes: [float32, float64]}
  special_airy_ai: {expr: 'scipy.special.airy(x)[0]', dtypes: [float32, float64]}

  # Orthogonal polynomials
  special_chebyshev_polynomial_t:
    kernel: polynomials.chebyshev_t
    dtypes: [float32, float64]
  special_chebyshev_polynomial_u:
    kernel: polynomials.chebyshev_u
    dtypes: [float32, float64]
  special_chebyshev_polynomial_v:
    kernel: polynomials.chebyshev_v
    dtypes: [float32, float64]
  special_chebyshev_polynomial_w:
    kernel: polynomials.chebyshev_w
    dtypes: [float32, float64]
  special_shifted_chebyshev_polynomial_t:
    kernel: polynomials.shifted_chebyshev_t
    dtypes: [float32, float64]
  special_shifted_chebyshev_polynomial_u:
    kernel: polynomials.shifted_chebyshev_u
    dtypes: [float32, float64]
  special_shifted_chebyshev_polynomial_v:
    kernel: polynomials.shifted_chebyshev_v
    dtypes: [float32, float64]
  special_shifted_chebyshev_polynomial_w:
    kernel: polynomials.shifted_chebyshev_w
    dtypes: [float32, float64]
  special_hermite_polynomial_h:
    kernel: polynomials.hermite_h
    dtypes: [float32, float64]
  special_hermite_polynomial_he:
    kernel: polynomials.hermite_he
    dtypes: [float32, float64]
  special_laguerre_polynomial_l:
    kernel: polynomials.laguerre_l
    dtypes: [float32, float64]
  special_legendre_polynomial_p:
    kernel: polynomials.legendre_p
    dtypes: [float32, float64]
