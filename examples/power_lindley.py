"""A distribution that is in no catalog: from its formula to a comparison with its rivals."""

import numpy as np

import symlik as sl

model = sl.Model(
    "alpha beta^2 / (beta + 1) * (1 + x^alpha) * x^(alpha - 1) * exp(-beta x^alpha)",
    support="x > 0",
    params="alpha > 0, beta > 0",
    name="power Lindley",
)
for name, score in model.score().items():
    print(f"Score for {name}:", sl.latex(score))
print("Observed information:", sl.latex(model.observed_information()))

grams = np.loadtxt("examples/data/ground_beef.csv", skiprows=1)
fit = model.fit(grams)
print(fit.document(confidence=0.95, targets=["median"]))

rivals = {name: sl.family(name).fit(grams) for name in ("gamma", "weibull", "lognormal", "lindley")}
print(sl.compare({"power Lindley": fit, **rivals}))
