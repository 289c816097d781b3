"""A lower likelihood bound on B10 life, the time by which a tenth of all units have failed."""

import numpy as np

import symlik as sl

# A simulated test of 30 units, stopped at 1,500 hours.
weibull = sl.family("weibull")
lives = weibull.sample({"shape": 2, "scale": 2000}, size=30, rng=7)
fit = weibull.censored("right").fit({"x": np.minimum(lives, 1500), "event": lives <= 1500})

print(fit.document(confidence=0.9, targets=["quantile(0.1)", "survival(500)"]))
print(fit.interval("quantile(0.1)", confidence=0.95, side="lower"))
