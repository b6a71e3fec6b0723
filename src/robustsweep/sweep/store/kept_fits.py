"""With `keep_estimates`, trial files hold each whole fit, so that new metrics need no estimator to run.

A results folder may come from someone else, so a fit is stored as data alone: numbers, text, arrays, and
lists, tuples and dicts of those. Any other estimate, such as a fitted regressor, is fitted again when needed.
"""

import base64
import io
import json
from typing import Any

import numpy as np

from robustsweep.core.fit import Fit
from robustsweep.core.trial import Attempt


class _NotData(Exception):
    pass


def encoded(attempt: Attempt) -> str | None:
    """Encode a fit, or return None if it is more than data."""
    try:
        fit = attempt.fit and _encode(vars(attempt.fit))
    except (_NotData, RecursionError):
        return None
    return json.dumps([fit, attempt.seconds, attempt.failure])


def decoded(text: str) -> Attempt:
    fit, seconds, failure = json.loads(text)
    return Attempt(fit and Fit(**_decode(fit)), seconds, failure)


def _encode(value: Any) -> Any:
    """Encode plain data. A subclass does not count as data, since a metric may use its methods."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in (list, tuple):
        return {kind.__name__: [_encode(each) for each in value]}
    if kind is dict:
        return {"dict": [[_encode(key), _encode(each)] for key, each in value.items()]}
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufcU":
        content = io.BytesIO()
        np.save(content, value, allow_pickle=False)
        return {"array" if kind is np.ndarray else "scalar": base64.b64encode(content.getvalue()).decode()}
    raise _NotData


def _decode(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    ((kind, content),) = stored.items()
    if kind == "dict":
        return {_decode(key): _decode(each) for key, each in content}
    if kind in ("list", "tuple"):
        return (tuple if kind == "tuple" else list)(map(_decode, content))
    array = np.lib.format.read_array(io.BytesIO(base64.b64decode(content)), allow_pickle=False)
    return array[()] if kind == "scalar" else array
