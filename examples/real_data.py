"""Likelihood intervals for the horse-kick counts and the air-conditioning failure times."""

from pathlib import Path

import numpy as np

import symlik as sl

DATA = Path(__file__).parent / "data"

poisson = sl.Model("lam^x e^(-lam) / x!", support="x >= 0", params="lam > 0", discrete=True)
kicks = poisson.fit(np.loadtxt(DATA / "horse_kicks.csv", skiprows=1))
print(kicks)
print("A year without a death:", kicks.interval("exp(-lam)"))

exponential = sl.Model("lam exp(-lam x)", support="x > 0", params="lam > 0")
failures = exponential.fit(np.loadtxt(DATA / "air_conditioning.csv", skiprows=1))
print(failures)
print("Mean hours between failures:", failures.interval("1/lam", cutoff=1 / 8))
