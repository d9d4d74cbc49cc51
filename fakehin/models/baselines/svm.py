from typing import Any

from torch import Tensor
from torch.nn.functional import one_hot

from fakehin.models.baselines.shallow import Shallow


class SVM(Shallow):
    """A linear support vector machine on the article's text alone."""

    reads = ()
    usual_c = 0.03

    def estimator(self, c: float) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(C=c, dual=False, random_state=0)  # the primal solver does not shuffle the rows

    def validation_loss(self, logits: Tensor, classes: Tensor) -> Tensor:
        """The squared hinge loss that was minimized."""
        margins = logits * 2 if logits.shape[1] == 2 else logits
        return (1 - margins * (2 * one_hot(classes, logits.shape[1]) - 1)).relu().square().mean()
