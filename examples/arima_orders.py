"""Rank ARIMA orders for the yearly sunspot numbers by relative likelihood. Needs statsmodels."""

from statsmodels.datasets import sunspots
from statsmodels.tsa.arima.model import ARIMA

import symlik as sl

activity = sunspots.load().data["SUNACTIVITY"].to_numpy() ** 0.5
orders = [(1, 0, 0), (1, 0, 1), (2, 0, 0), (2, 0, 1), (3, 0, 0)]
print(sl.compare({f"ARIMA{order}": ARIMA(activity, order=order).fit() for order in orders}, criterion="aicc"))
