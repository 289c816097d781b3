"""Valid distributions, made at random with SymPy alone."""

import random
import re
from dataclasses import dataclass, field, replace

from sympy import Abs, Eq, Piecewise, Rational, S, Symbol, atan, binomial, erf, exp, factorial, gamma, log, oo
from sympy import pi as π
from sympy import sqrt as root

x = Symbol("x", real=True)
HALF = S.Half
CONSTANTS = {"real": "0 0 1 -1 1/2 2", "positive": "1 1 2 3 1/2 3/2", "unit": "1/2 1/3 1/4 3/4 2/5"}
# The usual range of each kind of parameter, then restricted ones.
RANGES = {
    "real": [(-oo, oo), (0, oo), (-oo, 1), (-1, 1), (-2, HALF), (1, oo), (-oo, 0)],
    "positive": [(0, oo), (1, oo), (0, 2), (HALF, 3), (2, oo), (0, 1)],
    "unit": [(0, 1), (0, HALF), (HALF, 1), (Rational(1, 4), Rational(3, 4))],
}
# How a parameter of one kind fills a place of another.
LINKS = {
    ("real", "real"): [lambda t: -t, lambda t: 2 * t + 1, lambda t: t**3, lambda t: t**2, exp, Abs],
    ("real", "positive"): [exp, lambda t: exp(-t), lambda t: 1 + t**2, lambda t: 1 + exp(t)],
    ("real", "unit"): [lambda t: 1 / (1 + exp(-t)), lambda t: exp(-exp(t)), lambda t: 1 / (2 + t**2)],
    ("positive", "real"): [log, lambda t: t, lambda t: -t, lambda t: 1 / t, lambda t: t**2, lambda t: t - 1],
    ("positive", "positive"): [lambda t: 1 / t, root, lambda t: t**2, lambda t: t + 1, lambda t: t + 1 / t],
    ("positive", "unit"): [lambda t: t / (1 + t), lambda t: exp(-t), lambda t: 1 / (1 + t)],
    ("unit", "real"): [lambda t: t, lambda t: log(t / (1 - t)), log, lambda t: 1 - 2 * t],
    ("unit", "positive"): [lambda t: t, lambda t: t / (1 - t), lambda t: -log(t), lambda t: 1 / t],
    ("unit", "unit"): [lambda t: 1 - t, lambda t: t**2, lambda t: t / 2, lambda t: 2 * t * (1 - t)],
}


@dataclass(frozen=True)
class Law:
    density: object
    lower: object
    upper: object
    cdf: object = None
    discrete: bool = False

    @property
    def symbols(self):
        return self.density.free_symbols | S(self.lower).free_symbols | S(self.upper).free_symbols


@dataclass(frozen=True)
class Name:
    symbol: Symbol
    kind: str
    low: object
    high: object
    closed: tuple

    def constraint(self):
        below = f"{self.low} {'<=' if self.closed[0] else '<'} " if self.low != -oo else ""
        above = f" {'<=' if self.closed[1] else '<'} {self.high}" if self.high != oo else ""
        return f"{below}{self.symbol}{above}"


@dataclass
class Places:
    """Fills each place in a formula with a number, a known constant or a function of a parameter."""

    rng: random.Random
    most: int
    params: list = field(default_factory=list)
    known: list = field(default_factory=list)

    def __call__(self, kind):
        rng, usable = self.rng, [name for name in self.params if name.kind != "whole"]
        if len(self.params) < self.most and rng.random() < 0.65:
            name = self.new(kind if rng.random() < 0.8 else rng.choice(list(RANGES)))
            value = self.linked(name, kind)
            if kind != "unit" and len(self.params) < self.most and rng.random() < 0.04:
                return value * self.new("positive").symbol
            return value
        if usable and rng.random() < 0.2:
            return self.linked(rng.choice(usable), kind)
        if not self.known and rng.random() < 0.15:
            self.known.append(Name(Symbol("c", real=True), kind, *RANGES[kind][0], (False, False)))
            return self.known[0].symbol
        return Rational(rng.choice(CONSTANTS[kind].split()))

    def new(self, kind):
        usual = RANGES[kind][0]
        ends = usual if self.rng.random() < 0.75 else self.rng.choice(RANGES[kind])
        closed = tuple(a != b and self.rng.random() < 0.85 for a, b in zip(ends, usual, strict=True))
        self.params.append(Name(Symbol(("theta", "phi")[len(self.params)], real=True), kind, *ends, closed))
        return self.params[-1]

    def linked(self, name, kind):
        if name.kind == kind and self.rng.random() < 0.7:
            return name.symbol
        return self.rng.choice(LINKS[name.kind, kind])(name.symbol)

    def whole(self):
        if len(self.params) == self.most or self.rng.random() < 0.4:
            return S(self.rng.randint(2, 6))
        symbol = Symbol(("theta", "phi")[len(self.params)], real=True)
        self.params.append(Name(symbol, "whole", 1, oo, (True, False)))
        return symbol


def standard(place):
    rng = place.rng
    plain = [
        Law(exp(-(x**2) / 2) / root(2 * π), -oo, oo, (1 + erf(x / root(2))) / 2),
        Law(exp(-x), 0, oo, 1 - exp(-x)),
        Law(S.One, 0, 1, x),
        Law(exp(-Abs(x)) / 2, -oo, oo),
    ]
    others = [
        Law(1 / (π * (1 + x**2)), -oo, oo, HALF + atan(x) / π),
        Law(exp(-x) / (1 + exp(-x)) ** 2, -oo, oo, 1 / (1 + exp(-x))),
        Law(exp(-x - exp(-x)), -oo, oo, exp(-exp(-x))),
        Law(2 * x * exp(-(x**2)), 0, oo, 1 - exp(-(x**2))),
        Law(2 * (1 - x), 0, 1, 1 - (1 - x) ** 2),
        Law(3 * (1 - x**2) / 4, -1, 1, (2 + 3 * x - x**3) / 4),
        Law(S.Half, -1, 1, (1 + x) / 2),
        Law(root(2 / π) * exp(-(x**2) / 2), 0, oo, erf(x / root(2))),
    ]
    if rng.random() < 0.5:
        return rng.choice(plain * 3 + others)
    if rng.random() < 0.2:
        p = place("unit")
        return rng.choice(
            [
                Law(1 + (2 * p - 1) * (2 * x - 1), 0, 1, x + (2 * p - 1) * (x**2 - x)),
                Law(p * (1 - p) * exp(-(Abs(x) + (2 * p - 1) * x) / 2), -oo, oo),
                Law(Piecewise((2 * p, x < HALF), (2 * (1 - p), True)), 0, 1),
                Law(Piecewise((2 * x / p, x < p), (2 * (1 - x) / (1 - p), True)), 0, 1),
            ]
        )
    a = place("positive")
    if rng.random() < 0.2:
        b = place("positive")
        return rng.choice(
            [
                Law(gamma(a + b) / (gamma(a) * gamma(b)) * x ** (a - 1) * (1 - x) ** (b - 1), 0, 1),
                Law(a * b * x ** (a - 1) * (1 - x**a) ** (b - 1), 0, 1, 1 - (1 - x**a) ** b),
                Law(root(a / (2 * π * x**3)) * exp(-a * (x - b) ** 2 / (2 * b**2 * x)), 0, oo),
                Law(b**a * x ** (a - 1) * exp(-b * x) / gamma(a), 0, oo),
            ]
        )
    return rng.choice(
        [
            Law(a * exp(-a * x), 0, oo, 1 - exp(-a * x)),
            Law(a * x ** (a - 1), 0, 1, x**a),
            Law(a / x ** (a + 1), 1, oo, 1 - x**-a),
            Law(a / (1 + x) ** (a + 1), 0, oo, 1 - (1 + x) ** -a),
            Law(a * x ** (a - 1) * exp(-(x**a)), 0, oo, 1 - exp(-(x**a))),
            Law(x ** (a - 1) * exp(-x) / gamma(a), 0, oo),
            Law(a**2 / (1 + a) * (1 + x) * exp(-a * x), 0, oo, 1 - (1 + a * x / (1 + a)) * exp(-a * x)),
            Law(a * exp(-x) * (1 - exp(-x)) ** (a - 1), 0, oo, (1 - exp(-x)) ** a),
            Law(a * (a + 1) * x ** (a - 1) * (1 - x), 0, 1),
        ]
    )


def mapped(law, inverse, forward, rising=True, ends=None):
    """The law of forward(X)."""
    ends = ends or [
        (end if rising else -end) if S(end).is_infinite else forward(S(end)) for end in (law.lower, law.upper)
    ]
    sign, cdf = 1 if rising else -1, law.cdf and law.cdf.subs(x, inverse)
    density = law.density.subs(x, inverse) * sign * inverse.diff(x)
    return Law(density, *ends[::sign], cdf and (cdf if rising else 1 - cdf))


def transformed(law, place):
    rng, ends = place.rng, [S(law.lower), S(law.upper)]
    way = rng.choice(
        ["scale"] * 5
        + ["shift"] * 3
        + ["both"] * 3
        + ["truncate"] * 3
        + ["flip", "exp", "log", "power", "over", "fold"]
    )
    if way in ("scale", "shift", "both"):
        s, m = S.One if way == "shift" else place("positive"), S.Zero if way == "scale" else place("real")
        return mapped(law, (x - m) / s, lambda y: m + s * y)
    if way == "flip":
        return mapped(law, -x, lambda y: -y, rising=False)
    if way == "exp" and not law.density.has(exp(exp(x)), exp(-exp(x))):
        return mapped(law, log(x), exp, ends=[exp(end) for end in ends])
    if way == "truncate" and law.cdf is not None and ends[1] == oo and ends[0] in (-oo, 0):
        cut = place("real" if ends[0] == -oo else "positive")
        mass = law.cdf.subs(x, cut)
        if rng.random() < 0.5:
            return Law(law.density / mass, law.lower, cut, law.cdf / mass)
        return Law(law.density / (1 - mass), cut, oo, (law.cdf - mass) / (1 - mass))
    if ends[0] not in (0, 1):
        return law
    if way == "log":
        return mapped(law, exp(x), log, ends=[log(end) if end != 0 else -oo for end in ends])
    if way == "power":
        k = rng.choice([S(2), S(3), HALF])
        return mapped(law, x**k, lambda y: y ** (1 / k))
    if way == "over":
        return mapped(law, 1 / x, None, rising=False, ends=[1 / end if end != 0 else oo for end in ends])
    if way == "fold" and ends[0] == 0:
        return Law(law.density.subs(x, Abs(x)) / 2, -law.upper, law.upper)
    return law


def continuous(place):
    law = standard(place)
    for _ in range(place.rng.choice([0, 1, 1, 1, 2, 2])):
        law = transformed(law, place)
    return law


def table(place):
    p, q = place("unit"), place("unit")
    cells = place.rng.choice(
        [
            [p**2, 2 * p * (1 - p), (1 - p) ** 2],
            [(2 + p) / 4, (1 - p) / 4, (1 - p) / 4, p / 4],
            [p * q, p * (1 - q), (1 - p) * q, (1 - p) * (1 - q)],
            [p, (1 - p) * q, (1 - p) * (1 - q)],
            [p * q, 1 - p * q],
            [2 * p / 3, p / 3, 1 - p],
            [p / 2, HALF - p / 2, q / 2, HALF - q / 2],
            [(p + q) / 4, HALF, HALF - (p + q) / 4],
        ]
    )
    place.rng.shuffle(cells)
    first = place.rng.choice([0, 1, -1])
    density = Piecewise(*((cell, Eq(x, first + k)) for k, cell in enumerate(cells)), (0, True))
    return Law(density, first, first + len(cells) - 1)


def counts(place):
    way = place.rng.choice(
        ["poisson", "poisson", "geometric", "binomial", "waiting", "series", "uniform", "table", "table"]
    )
    if way == "table":
        return table(place)
    if way == "uniform":
        top = place.whole()
        shapes = [
            Law(1 / top, 1, top),
            Law(1 / (2 * top + 1), -top, top),
            Law(2 * x / (top * (top + 1)), 1, top),
        ]
        return place.rng.choice([*shapes, Law(Rational(1, 3), top, top + 2)])
    if way == "poisson":
        mean = place("positive")
        return Law(exp(-mean) * mean**x / factorial(x), 0, oo)
    p = place("unit")
    if way == "binomial":
        trials = place.whole() if place.rng.random() < 0.3 else S(place.rng.randint(1, 6))
        return Law(binomial(trials, x) * p**x * (1 - p) ** (trials - x), 0, trials)
    if way == "waiting":
        r = place("positive")
        return Law(gamma(x + r) / (gamma(r) * factorial(x)) * p**r * (1 - p) ** x, 0, oo)
    return Law(p * (1 - p) ** x, 0, oo) if way == "geometric" else Law(-(p**x) / (x * log(1 - p)), 1, oo)


def discrete(place):
    law, chance = counts(place), place.rng.random()
    if law.lower == 0 and law.upper != 1 and not law.density.has(Piecewise):
        zero = law.density.subs(x, 0)
        if chance < 0.15:
            law = Law(law.density / (1 - zero), 1, law.upper)
        elif chance < 0.3:
            w = place("unit")
            law = Law(Piecewise((w + (1 - w) * zero, Eq(x, 0)), ((1 - w) * law.density, True)), 0, law.upper)
        elif chance < 0.45:
            shift = place.whole()
            law = Law(law.density.subs(x, x - shift), shift, law.upper + shift)
    return replace(law, discrete=True)


def mixed(law, make, place):
    """With a second law on the same support, if one turns up."""
    for _ in range(20):
        trial = replace(place, params=[*place.params], known=[*place.known])
        other = make(trial)
        if (other.lower, other.upper) == (law.lower, law.upper):
            place.params, place.known = trial.params, trial.known
            w = place("unit")
            return Law(w * law.density + (1 - w) * other.density, law.lower, law.upper, None, law.discrete)
    return law


def random_law(seed):
    """A law, its parameters and its known constants."""
    rng = random.Random(seed)
    most, make = rng.choice([1, 1, 1, 2, 2]), rng.choice([continuous] * 3 + [discrete])
    while True:
        place = Places(rng, most)
        law = make(place)
        if rng.random() < 0.15:
            law = mixed(law, make, place)
        params, known = (
            [n for n in names if n.symbol in law.symbols] for names in (place.params, place.known)
        )
        if params:
            return law, params, known


def arguments(law, params, known):
    """Those of symlik.Model, all text."""
    sign = "<=" if law.discrete else "<"
    sides = [f"{law.lower} {sign} x"] * (law.lower != -oo) + [f"x {sign} {law.upper}"] * (law.upper != oo)
    given = {
        "density": str(law.density),
        "support": ", ".join(sides),
        "params": ", ".join(name.constraint() for name in params),
        "known": ", ".join(name.constraint() for name in known),
        "integers": ", ".join(str(name.symbol) for name in params if name.kind == "whole"),
        "discrete": law.discrete,
    }
    return {
        key: re.sub(r"\bE\b", "e", value) if key != "discrete" else value
        for key, value in given.items()
        if value
    }
