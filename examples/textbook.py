"""Four exercises, each from its typed density to its worked solution."""

import symlik as sl

uniform = sl.Model("1/theta", support="0 < x < theta", params="theta > 0", name="Uniform")
print(uniform.explain())

shifted = sl.Model("exp(-(x - theta))", support="x >= theta", params="theta")
print(shifted.mle())

poisson = sl.Model("lambda^x e^(-lambda) / x!", support="x >= 0", params="lambda > 0", discrete=True)
print(poisson.explain())

density = "exp(-(x - mu)^2/(2 sigma^2)) / (sigma sqrt(2 pi))"
print(sl.latex(sl.Model(density, params="mu", known="sigma > 0").relative_likelihood()))
print(sl.Model(density, params="mu, sigma > 0").mle())
