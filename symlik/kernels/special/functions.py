"""The functions that stabilising introduces. Each differentiates into others that are as stable."""

from __future__ import annotations

from typing import ClassVar

from sympy import (
    Add,
    Dummy,
    Expr,
    Float,
    Function,
    Rational,
    S,
    Symbol,
    Tuple,
    log,
    loggamma,
    polygamma,
    sqrt,
)

from symlik.kernels.special import precise


class Special(Function):
    """A real function, computed by the routines named `kernel` in `floats` and in `precise`."""

    is_real = True
    kernel: ClassVar[str]

    def _eval_evalf(self, prec: int) -> Expr | None:
        if not self.is_number:
            return None
        digits = prec * 3 // 10 + 10
        context = precise.context(digits)
        numbers = [precise.number(context, argument) for argument in self.args]
        return Float(precise.apply(context, self.kernel, numbers), precision=prec)


class Exp(Special):
    """exp(u), which SymPy neither splits nor turns back into a power."""

    kernel = "exp"
    is_positive = True

    @classmethod
    def eval(cls, u: Expr) -> Expr | None:
        if u is S.Zero:
            return S.One
        return u.args[0] if isinstance(u, log) else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return self


class Expm1(Special):
    """exp(u) - 1."""

    kernel = "expm1"

    def fdiff(self, argindex: int = 1) -> Expr:
        return Exp(self.args[0])

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_positive

    def _eval_is_negative(self) -> bool | None:
        return self.args[0].is_negative


class Log1p(Special):
    """log(1 + u)."""

    kernel = "log1p"

    def fdiff(self, argindex: int = 1) -> Expr:
        return 1 / (1 + self.args[0])

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_positive


class Softplus(Special):
    """log(1 + exp(u))."""

    kernel = "softplus"
    is_positive = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return Expit(self.args[0])


class Expit(Special):
    """1/(1 + exp(-u))."""

    kernel = "expit"
    is_positive = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return self * Expit(-self.args[0])


class Log1mExp(Special):
    """log(1 - exp(u)), for u <= 0."""

    kernel = "log1mexp"
    is_negative = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return -InverseExpm1(-self.args[0])


class InverseExpm1(Special):
    """1/(exp(u) - 1)."""

    kernel = "inverse_expm1"

    def fdiff(self, argindex: int = 1) -> Expr:
        return self * InverseExpm1(-self.args[0])


class LogDiffExp(Special):
    """log|exp(a) - exp(b)|."""

    kernel = "log_diff_exp"

    def fdiff(self, argindex: int = 1) -> Expr:
        own, other = self.args if argindex == 1 else self.args[::-1]
        return -InverseExpm1(other - own)


class LogSumExp(Special):
    """LogSumExp(c1, a1, c2, a2, ...) is log(c1 exp(a1) + c2 exp(a2) + ...). A weight may be 0."""

    kernel = "log_sum_exp"

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        pairs = zip(self.args[::2], self.args[1::2], strict=True)
        return Add(*(Exp(a - self) * part for c, a in pairs for part in (c.diff(symbol), c * a.diff(symbol))))


class Times(Special):
    """a*b, which is 0 where a is 0 even if b is infinite: Times(x, log(y)) is xlogy."""

    kernel = "times"

    @classmethod
    def eval(cls, a: Expr, b: Expr) -> Expr | None:
        return a * b if a.is_Number or b.is_Rational else None

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        a, b = self.args
        slope = a.diff(symbol)
        return (slope * b if slope is not S.Zero else slope) + Times(a, b.diff(symbol))


class Switch(Special):
    """Switch(t, a, b) is a where t < 0, and b elsewhere. It joins two formulas for one smooth function."""

    kernel = "switch"

    @classmethod
    def eval(cls, test: Expr, below: Expr, above: Expr) -> Expr | None:
        return below if below == above else None

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        test, below, above = self.args
        return Switch(test, below.diff(symbol), above.diff(symbol))


class Magnitude(Special):
    """|u|, whose derivative needs no proof that u is real."""

    kernel = "absolute"
    is_nonnegative = True

    @classmethod
    def eval(cls, u: Expr) -> Expr | None:
        return u if u.is_nonnegative else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return Sign(self.args[0])


class Sign(Special):
    kernel = "sign"

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return S.Zero


class GammaSign(Sign):
    """The sign of gamma(u), to go with loggamma(u), which is computed as log|gamma(u)|."""

    kernel = "gammasgn"


class Log1pRatio(Special):
    """Log1pRatio(u, m) is the m-th derivative of log(1 + u)/u, which is smooth at 0."""

    kernel = "log1p_ratio"

    def fdiff(self, argindex: int = 1) -> Expr:
        return self.func(self.args[0], self.args[1] + 1)


class Expm1Ratio(Log1pRatio):
    """Expm1Ratio(u, m) is the m-th derivative of (exp(u) - 1)/u."""

    kernel = "expm1_ratio"


class LogRising(Special):
    """LogRising(k, x, m) is the m-th derivative in k of loggamma(k + x) - loggamma(k)."""

    kernel = "log_rising"

    def fdiff(self, argindex: int = 1) -> Expr:
        k, x, order = self.args
        return LogRising(k, x, order + 1) if argindex == 1 else polygamma(order, k + x)


class LambertNegative(Special):
    """LambertNegative(d, branch) is W(-exp(-1 - d)) on branch 0 or -1, for d >= 0."""

    kernel = "lambert_negative"

    def fdiff(self, argindex: int = 1) -> Expr:
        return -self / (1 + self)


class WrightOmega(Special):
    """W(exp(u))."""

    kernel = "wrightomega"

    def fdiff(self, argindex: int = 1) -> Expr:
        return self / (1 + self)


class LogTail(Special):
    """The logarithm of a probability, whose complement is of the same kind."""

    is_negative = True

    def complement(self) -> Expr:
        raise NotImplementedError


class LogNdtr(LogTail):
    """log Φ(z)."""

    kernel = "log_ndtr"

    def complement(self) -> Expr:
        return LogNdtr(-self.args[0])

    def fdiff(self, argindex: int = 1) -> Expr:
        return InverseMills(self.args[0])


class InverseMills(Special):
    """φ(z)/Φ(z)."""

    kernel = "inverse_mills"

    def fdiff(self, argindex: int = 1) -> Expr:
        return -self * MillsExcess(self.args[0], self)


class MillsExcess(Special):
    """MillsExcess(z, m) is z + m for m = φ(z)/Φ(z), without their cancellation in the lower tail."""

    kernel = "mills_excess"

    def fdiff(self, argindex: int = 1) -> Expr:
        return S.One


class Shaped(Special):
    """A function of shapes and then a point. Only its derivative in the point has a closed form."""

    def slope_in_point(self) -> Expr:
        raise NotImplementedError

    def shape_scales(self) -> tuple[Expr, ...]:
        """For each shape, a distance over which the function is close to a polynomial."""
        raise NotImplementedError

    def fdiff(self, argindex: int = 1) -> Expr:
        shapes = len(self.args) - 1
        if argindex > shapes:
            return self.slope_in_point()
        return ShapeSlope(self, Tuple(*(int(k == argindex - 1) for k in range(shapes))))


class ShapeSlope(Expr):
    """ShapeSlope(f, orders) is the derivative of the `Shaped` f, orders[k] times in its k-th shape."""

    is_commutative = True
    is_real = True

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        function, orders = self.args
        *shapes, point = function.args
        total = S.Zero
        for k, shape in enumerate(shapes):
            raised = Tuple(*(order + int(j == k) for j, order in enumerate(orders)))
            total += shape.diff(symbol) * ShapeSlope(function, raised)
        return total + point.diff(symbol) * self._slope_in_point() if point.has(symbol) else total

    def _slope_in_point(self) -> Expr:
        function, orders = self.args
        names = [Dummy(real=True) for _ in function.args]
        slope = function.func(*names).slope_in_point()
        for name, order in zip(names, orders, strict=False):
            for _ in range(order):
                slope = slope.diff(name)
        return slope.xreplace(dict(zip(names, function.args, strict=True)))


class LogGammaLower(Shaped, LogTail):
    """log P(a, x), of the regularised lower incomplete gamma function."""

    kernel = "log_gamma_lower"
    direction = 1

    def complement(self) -> Expr:
        return LogGammaUpper(*self.args)

    def slope_in_point(self) -> Expr:
        a, x = self.args
        return self.direction * Exp((a - 1) * log(x) - x - loggamma(a) - self)

    def shape_scales(self) -> tuple[Expr, ...]:
        return (self.args[0] / sqrt(1 + self.args[0]),)


class LogGammaUpper(LogGammaLower):
    """log Q(a, x) = log(1 - P(a, x))."""

    kernel = "log_gamma_upper"
    direction = -1

    def complement(self) -> Expr:
        return LogGammaLower(*self.args)


class LogBetaLower(Shaped, LogTail):
    """log I(a, b, x), of the regularised incomplete beta function."""

    kernel = "log_beta_lower"
    direction = 1

    def complement(self) -> Expr:
        return LogBetaUpper(*self.args)

    def slope_in_point(self) -> Expr:
        a, b, x = self.args
        scale = LogRising(a, b, 0) - loggamma(b)
        return self.direction * Exp((a - 1) * log(x) + (b - 1) * Log1p(-x) + scale - self)

    def shape_scales(self) -> tuple[Expr, ...]:
        a, b, _ = self.args
        spread = sqrt(1 + a * b / (a + b))
        return a / spread, b / spread


class LogBetaUpper(LogBetaLower):
    """log(1 - I(a, b, x))."""

    kernel = "log_beta_upper"
    direction = -1

    def complement(self) -> Expr:
        return LogBetaLower(*self.args)


class LogBesselI(Shaped):
    """log(I(v, x) exp(-x))."""

    kernel = "log_bessel_i"

    def slope_in_point(self) -> Expr:
        v, x = self.args
        return Expm1(self.func(v + 1, x) - self) + v / x

    def shape_scales(self) -> tuple[Expr, ...]:
        return ((1 + self.args[0] ** 2) ** Rational(1, 4) / 2,)


class LogBesselK(LogBesselI):
    """log(K(v, x) exp(x))."""

    kernel = "log_bessel_k"

    def slope_in_point(self) -> Expr:
        v, x = self.args
        return -Expm1(self.func(v - 1, x) - self) - v / x


class LogZeta(Shaped):
    """log ζ(s, q), of the Hurwitz zeta function, for s > 1."""

    kernel = "log_zeta"

    def slope_in_point(self) -> Expr:
        s, q = self.args
        return -s * Exp(LogZeta(s + 1, q) - self)

    def shape_scales(self) -> tuple[Expr, ...]:
        return (1 - 1 / self.args[0],)
