"""Allowed parameter values, declared as scikit-learn declares its own.

Its module for that is private, so it is imported here alone.
"""

from numbers import Integral, Real

from sklearn.utils._param_validation import Interval, InvalidParameterError, RealNotInt, StrOptions

__all__ = [
    "COUNT",
    "FRACTION",
    "NOT_NEGATIVE",
    "POSITIVE",
    "SHARE",
    "Interval",
    "InvalidParameterError",
    "StrOptions",
]

COUNT = Interval(Integral, 1, None, closed="left")
FRACTION = Interval(RealNotInt, 0, 1, closed="right")
"""Beside `COUNT`, where 1 is one row and 1.0 all of them."""
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
SHARE = Interval(Real, 0, 1, closed="both")
