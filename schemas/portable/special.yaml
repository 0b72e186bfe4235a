# Special functions. Integer operands are promoted to floating. special_airy_ai has no kernel here.
schema_version: 1

ops:
  # The error function and the normal distribution
  erf: {formula: erf(self)}
  erfc: {formula: erfc(self)}
  erfinv: {formula: erfinv(self)}
  special_erfcx: {formula: {'float32, float64': erfcx(self)}}
  special_ndtri: {launcher: {function: special.ndtri, dtypes: &wide [float32, float64]}}
  special_log_ndtr:
    formula:
      float32, float64: >-
        log(erfcx(abs(self) * 0.7071067811865476) / 2) - self / 2 * self if self < -1
        else log1p(-erfc(self * 0.7071067811865476) / 2)

  # Logarithms in statistics
  logit:
    formula: >-
      log(self / (1 - self) if eps is None or eps < 0
        else eps / (1 - eps) if self < eps
        else min(self, 1 - eps) / (1 - min(self, 1 - eps)))
  logit_backward:
    formula: >-
      (nan if self < 0 or self > 1 else grad_output / abs(self * (1 - self))) if eps is None or eps < 0
      else 0 if self < eps or self > 1 - eps
      else grad_output / abs(self * (1 - self))
  xlogy.Tensor: {formula: 0 if self == 0 and not isnan(other) else self * log(other)}
  special_xlog1py: {formula: 0 if self == 0 and not isnan(other) else self * log1p(other)}
  special_entr: {formula: 0 if self == 0 else -inf if self < 0 else -self * log(self)}

  # The gamma function
  lgamma: {formula: lgamma(self)}
  digamma: {formula: digamma(self)}
  mvlgamma: {launcher: {function: special.mvlgamma, dtypes: [floating]}}
  polygamma: {launcher: {function: special.polygamma, dtypes: [floating]}}
  igamma: {launcher: {function: special.igamma, dtypes: [floating]}}
  igammac: {launcher: {function: special.igammac, dtypes: [floating]}}
  special_zeta: {launcher: {function: special.zeta, dtypes: *wide}}

  # Bessel functions
  i0: {launcher: {function: special.i0, dtypes: [floating]}}
  special_i0e: {launcher: {function: special.i0e, dtypes: [floating]}}
  special_i1: {launcher: {function: special.i1, dtypes: [floating]}}
  special_i1e: {launcher: {function: special.i1e, dtypes: [floating]}}
  special_bessel_j0: {launcher: {function: special.j0, dtypes: *wide}}
  special_bessel_j1: {launcher: {function: special.j1, dtypes: *wide}}
  special_bessel_y0: {launcher: {function: special.y0, dtypes: *wide}}
  special_bessel_y1: {launcher: {function: special.y1, dtypes: *wide}}
  special_modified_bessel_i0: {launcher: {function: special.i0, dtypes: *wide}}
  special_modified_bessel_i1: {launcher: {function: special.i1, dtypes: *wide}}
  special_modified_bessel_k0: {launcher: {function: special.k0, dtypes: *wide}}
  special_modified_bessel_k1: {launcher: {function: special.k1, dtypes: *wide}}
  special_scaled_modified_bessel_k0: {launcher: {function: special.k0e, dtypes: *wide}}
  special_scaled_modified_bessel_k1: {launcher: {function: special.k1e, dtypes: *wide}}
  special_spherical_bessel_j0:
    formula: {'float32, float64': 1 if x == 0 else 0 if isinf(x) else sin(x) / x}

  # Orthogonal polynomials
  special_chebyshev_polynomial_t: {launcher: {function: special.chebyshev_t, dtypes: *wide}}
  special_chebyshev_polynomial_u: {launcher: {function: special.chebyshev_u, dtypes: *wide}}
  special_chebyshev_polynomial_v: {launcher: {function: special.chebyshev_v, dtypes: *wide}}
  special_chebyshev_polynomial_w: {launcher: {function: special.chebyshev_w, dtypes: *wide}}
  special_shifted_chebyshev_polynomial_t: {launcher: {function: special.shifted_t, dtypes: *wide}}
  special_shifted_chebyshev_polynomial_u: {launcher: {function: special.shifted_u, dtypes: *wide}}
  special_shifted_chebyshev_polynomial_v: {launcher: {function: special.shifted_v, dtypes: *wide}}
  special_shifted_chebyshev_polynomial_w: {launcher: {function: special.shifted_w, dtypes: *wide}}
  special_hermite_polynomial_h: {launcher: {function: special.hermite_h, dtypes: *wide}}
  special_hermite_polynomial_he: {launcher: {function: special.hermite_he, dtypes: *wide}}
  special_laguerre_polynomial_l: {launcher: {function: special.laguerre, dtypes: *wide}}
  special_legendre_polynomial_p: {launcher: {function: special.legendre, dtypes: *wide}}
