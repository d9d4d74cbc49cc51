"""Schema-level attention over messages, and the layer that turns their sum into logits.

N articles, S sources of messages with the article's own text first, K numbers in a message, L labels.
"""

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from fakehin.models.hgat_plus.validation import clearly_positive

ATTENTION_PRIOR = 0.5
HEED_PRIOR = 1.0
GAIN_PRIOR = 0.7
READOUT_PRIOR = 0.3
"""The standard deviations of the parameters' priors."""
_MOST_STEPS = 60
_TOLERANCE = 1e-5


class Fusion(nn.Module):
    """Untrained, it weighs all sources alike and reads their sum by the labels' codes.

    Its parameters are departures from that, so with few rows it stays there.
    """

    def __init__(self, sources: int, labels: int, attention: bool = True) -> None:
        super().__init__()
        width = labels - 1
        self.codes: Tensor = nn.Buffer(torch.zeros(labels, width))
        self.shares: Tensor = nn.Buffer(torch.full((labels,), 1 / labels))
        self.damped: Tensor = nn.Buffer(torch.tensor(True))
        self.level: Tensor = nn.Buffer(torch.zeros(width))  # today's, where labels drift
        self.attend = nn.Parameter(torch.zeros(sources, 2 * width + 1), attention)
        self.heed = nn.Parameter(torch.zeros(sources, 1), attention)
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
        """[S, N], of mean 1, from messages [S, K, N].

        A source is scored by its message, the text's, and how strong its message is whichever way it points.
        """
        of_source, of_text, bias = self.attend.split(messages.shape[1], dim=1)
        scores = (of_source[..., None] * messages).sum(1) + of_text @ messages[0] + bias
        strengths = messages.square().mean(1).sqrt()
        return (scores + self.heed * strengths).softmax(0) * len(messages)

    def forward(self, messages: Tensor, levels: Tensor | None = None) -> Tensor:
        """[L, N]. Training articles bring the `levels` of their own dates, [K, N].

        The messages come from a regression, so what is read from them is each label's relative change in
        probability. A logit is the logarithm of that, which asinh follows while staying defined below -1.
        Without it, raising a label from 5% to 50% would add 9 to its logit, and not 2.3.
        """
        levels = self.level[:, None] if levels is None else levels
        change = self.readout @ ((self.weights(messages)[:, None] * messages).sum(0) + levels)
        return (
            torch.where(self.damped, change.asinh(), change) + self.read[:, -1:] + self.shares.log()[:, None]
        )

    def validate(self, messages: Tensor, labels: Tensor) -> bool:
        """Keep what was learned, unless these rows do clearly better without it. Says whether it was kept.

        Inner folds share their events and publishers, and may teach a confidence that new ones belie.
        """

        def losses() -> Tensor:
            return nn.functional.cross_entropy(self(messages).T, labels, reduction="none")

        before, learned = losses(), nn.utils.parameters_to_vector(self.parameters())
        nn.utils.vector_to_parameters(torch.zeros_like(learned), self.parameters())
        if kept := not clearly_positive(before - losses()):
            nn.utils.vector_to_parameters(learned, self.parameters())
        return kept

    @torch.enable_grad()
    def fit(self, messages: Tensor, labels: Tensor, levels: Tensor | None = None) -> None:
        """Learn from messages that were made without their own articles' labels."""
        import scipy.optimize  # predicting does without it

        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        priors = [(self.attend, ATTENTION_PRIOR), (self.heed, HEED_PRIOR)]
        priors += [(self.read, READOUT_PRIOR), (self.gains, GAIN_PRIOR)]

        targets = _smoothed(labels, len(self.shares))

        def objective(values: np.ndarray) -> tuple[float, Tensor]:
            nn.utils.vector_to_parameters(torch.tensor(values).float(), learned)
            prior = sum((parameter / deviation).square().sum() for parameter, deviation in priors)
            loss = (prior / 2 - (self(messages, levels).log_softmax(0) * targets).sum()) / len(labels)
            return loss.item(), nn.utils.parameters_to_vector(torch.autograd.grad(loss, learned)).double()

        start = nn.utils.parameters_to_vector(learned).detach().double()
        options = {"maxiter": _MOST_STEPS, "ftol": _TOLERANCE}
        with threadpool_limits(1, "blas"):  # or its idle threads spin against torch's
            best = scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        nn.utils.vector_to_parameters(torch.tensor(best.x).float(), learned)


def _smoothed(labels: Tensor, count: int) -> Tensor:
    """Platt's targets, [L, N]. By the rule of succession, ten rows of a label support 11/12, and not 1."""
    rows = labels.bincount(minlength=count)[labels]
    return (nn.functional.one_hot(labels, count).T * rows + 2 / count) / (rows + 2)
