"""What a cutoff means: its coverage depends on whether the model is regular."""

import math

import symlik as sl

poisson = sl.Model("lambda^x e^(-lambda) / x!", support="x >= 0", params="lambda > 0", discrete=True)
count = poisson.fit([17])
print(count.interval(cutoff=0.15))
print(count.interval(confidence=0.95))

normal = sl.Model("exp(-(x - mu)^2/(2 sigma^2)) / (sigma sqrt(2 pi))", params="mu", known="sigma > 0")
heights = normal.fit([171, 168, 177, 180], known={"sigma": 6})
print(heights.interval(cutoff=1 / math.e))
print(heights.interval(cutoff=math.exp(-2)))

# At a moving edge, 95% needs the cutoff 0.05; the cutoff 0.1465 would cover 85.35%.
uniform = sl.Model("1/theta", support="0 < x < theta", params="theta > 0")
print(uniform.fit([0.9, 2.3, 1.4, 3.1]).interval(confidence=0.95))
