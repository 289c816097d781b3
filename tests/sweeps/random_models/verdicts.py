"""What a check can find. One that returns has found the claim right."""


class Wrong(Exception):
    """Brute force contradicts symlik."""


class Undecided(Exception):
    """symlik made no claim."""


class Unchecked(Exception):
    """symlik made a claim that brute force could neither confirm nor contradict."""


class Absent(Exception):
    """The question does not arise for this model or sample."""


def require(condition, message):
    if not condition:
        raise Wrong(message)


def agree(found, expected, what, tolerance=1e-7):
    expected = float(expected)
    close = found == expected or abs(found - expected) <= tolerance * (1 + abs(expected)) < float("inf")
    require(close, f"{what} is {found}, not {expected}")
