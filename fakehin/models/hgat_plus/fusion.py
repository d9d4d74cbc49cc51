"""Schema-level attention over messages, and the layer that turns their sum into logits.

N articles, S sources of messages with the article's own text first, K numbers in a message, L labels.
"""

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

ATTENTION_PRIOR = 0.5
GAIN_PRIOR = 0.7
READOUT_PRIOR = 0.3
"""The standard deviations of the parameters' priors."""
_MOST_STEPS = 60


class Fusion(nn.Module):
    """Untrained, it weighs all sources alike and reads their sum by the labels' codes.

    Its parameters are departures from that, so with few rows it stays there.
    """

    def __init__(self, sources: int, labels: int) -> None:
        super().__init__()
        width = labels - 1
        self.codes: Tensor = nn.Buffer(torch.zeros(labels, width))
        self.shares: Tensor = nn.Buffer(torch.full((labels,), 1 / labels))
        self.damped: Tensor = nn.Buffer(torch.tensor(True))
        self.attend = nn.Parameter(torch.zeros(sources, 2 * width + 1))
        self.gains = nn.Parameter(torch.zeros(width))
        self.read = nn.Parameter(torch.zeros(labels, width + 1))

    @property
    def readout(self) -> Tensor:
        """[L, K]."""
        return self.codes * self.gains.exp() + self.read[:, :-1]

    def encode(self, labels: Tensor) -> Tensor:
        """Set the labels' codes from the training labels, and give each of those its own: [N, K], centred.

        Codes are orthonormal polynomials of a label's position. On a scale, the first says how true a
        claim is and the second how extreme. Otherwise they are as good as any other basis.
        """
        counts = labels.bincount(minlength=len(self.shares)).double() + 0.5
        roots = (counts / counts.sum()).sqrt()[:, None]
        powers = torch.linalg.vander(torch.linspace(-1, 1, len(counts), dtype=torch.float64))
        self.codes = (torch.linalg.qr(powers * roots).Q[:, 1:] / roots).float()
        self.shares = roots[:, 0].square().float()
        return self.codes[labels] - self.codes[labels].mean(0)

    def weights(self, messages: Tensor) -> Tensor:
        """[S, N], of mean 1, from messages [S, K, N]. A source is scored by its message and the text's."""
        of_source, of_text, bias = self.attend.split(messages.shape[1], dim=1)
        scores = (of_source[..., None] * messages).sum(1) + of_text @ messages[0] + bias
        return scores.softmax(0) * len(messages)

    def forward(self, messages: Tensor) -> Tensor:
        """[L, N].

        The messages come from a regression, so what is read from them is each label's relative change in
        probability. A logit is the logarithm of that, which asinh follows while staying defined below -1.
        Without it, raising a label from 5% to 50% would add 9 to its logit, and not 2.3.
        """
        change = self.readout @ (self.weights(messages)[:, None] * messages).sum(0)
        return (
            torch.where(self.damped, change.asinh(), change) + self.read[:, -1:] + self.shares.log()[:, None]
        )

    @torch.enable_grad()
    def fit(self, messages: Tensor, labels: Tensor) -> None:
        """Learn from messages that were made without their own articles' labels."""
        import scipy.optimize  # predicting does without it

        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        priors = (self.attend, ATTENTION_PRIOR), (self.read, READOUT_PRIOR), (self.gains, GAIN_PRIOR)

        targets = _smoothed(labels, len(self.shares))

        def objective(values: np.ndarray) -> tuple[float, Tensor]:
            nn.utils.vector_to_parameters(torch.tensor(values).float(), learned)
            prior = sum((parameter / deviation).square().sum() for parameter, deviation in priors)
            loss = (prior / 2 - (self(messages).log_softmax(0) * targets).sum()) / len(labels)
            return loss.item(), nn.utils.parameters_to_vector(torch.autograd.grad(loss, learned)).double()

        start = nn.utils.parameters_to_vector(learned).detach().double()
        options = {"maxiter": _MOST_STEPS}
        with threadpool_limits(1, "blas"):  # or its idle threads spin against torch's
            best = scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        nn.utils.vector_to_parameters(torch.tensor(best.x).float(), learned)


def _smoothed(labels: Tensor, count: int) -> Tensor:
    """Platt's targets, [L, N]. By the rule of succession, ten rows of a label support 11/12, and not 1."""
    rows = labels.bincount(minlength=count)[labels]
    return (nn.functional.one_hot(labels, count).T * rows + 2 / count) / (rows + 2)
