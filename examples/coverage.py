"""How often do 95% intervals cover the truth in samples of 5?"""

import numpy as np

import symlik as sl


def coverage(fits, name, truth, **width):
    lower, upper = fits.interval(name, **width)
    return f"{np.mean((lower <= truth) & (truth <= upper)):.1%}"


normal = sl.family("normal")
fits = normal.fit_many(normal.sample({"mu": 0, "sigma": 1}, size=(20_000, 5), rng=1))
# R at the true mean has one law whatever the parameters are, so one sample's cutoff serves them all.
simulated = fits[0].interval("mu", confidence=0.95, calibration="simulation").cutoff
print("Normal mean, by χ²:        ", coverage(fits, "mu", 0, confidence=0.95))
print("Normal mean, by simulation:", coverage(fits, "mu", 0, cutoff=simulated))

uniform = sl.Model("1/theta", support="0 < x < theta", params="theta > 0")
fits = uniform.fit_many(uniform.sample({"theta": 1}, size=(20_000, 5), rng=1))
print("Uniform end, usual cutoff: ", coverage(fits, "theta", 1, cutoff=0.1465))
print("Uniform end, calibrated:   ", coverage(fits, "theta", 1, confidence=0.95))
