"""Fake news detection on a graph of articles, their creators and their subjects.

Names are imported on first use, so that `import fakehin` costs nothing.
"""

from typing import TYPE_CHECKING

from fakehin.lazy import exports

if TYPE_CHECKING:
    from fakehin.api import (
        Fitted as Fitted,
        backtest as backtest,
        benchmark as benchmark,
        fit as fit,
        load as load,
        match as match,
        report as report,
        test as test,
    )
    from fakehin.errors import UserError as UserError
    from fakehin.inference.matcher import Matcher as Matcher
    from fakehin.inference.predictor import Predictor as Predictor
    from fakehin.plugins import register as register
    from fakehin.training.datamodule import NewsDataModule as NewsDataModule
    from fakehin.training.estimator import NewsEstimator as NewsEstimator
    from fakehin.training.module import NewsClassifier as NewsClassifier
else:
    __getattr__, __dir__, __all__ = exports(__file__)
