"""Fake news detection on a graph of articles, their creators and their subjects.

Names are imported on first use, so that `import fakehin` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fakehin.api import Fitted, benchmark, fit, load, report, test
    from fakehin.errors import UserError
    from fakehin.inference.predictor import Predictor
    from fakehin.plugins import register

__all__ = ["Fitted", "Predictor", "UserError", "benchmark", "fit", "load", "register", "report", "test"]
_HOMES = {"Predictor": "inference.predictor", "UserError": "errors", "register": "plugins"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fakehin' has no attribute {name!r}")
    return getattr(import_module(f"fakehin.{_HOMES.get(name, 'api')}"), name)
