"""FakeDetector's hybrid features of a text: counts of words that go with a label, and a GRU's states."""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from fakehin.graph.hin import PADDING
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.inductive import in_table


class Texts:
    """Token ids, laid out for counting and for a recurrent network's first `steps` steps.

    With the longest text first, those still running at each step are a prefix, and no padding is computed.
    """

    def __init__(self, tokens: Tensor, vocabulary: int, steps: int) -> None:
        ids = tokens.numpy(force=True)
        rows, places = np.nonzero(ids != PADDING)
        entries = (np.ones(len(rows), np.float32), (rows, ids[rows, places]))
        self.counts = SparseMatrix(scipy.sparse.csr_array(entries, (len(ids), vocabulary)), tokens.device)
        lengths = (tokens[:, :steps] != PADDING).sum(dim=1)
        order = lengths.argsort(descending=True, stable=True)
        by_step = tokens[order, :steps].T
        self.running = (by_step != PADDING).sum(dim=1).tolist()
        self.words = SparseMatrix(in_table(by_step[by_step != PADDING], vocabulary), tokens.device)
        self.lengths, self.places = lengths.clamp(min=1), order.argsort()


class HybridFeatures(nn.Module):
    """From texts to [2 * width, texts]: explicit features, then latent ones."""

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.chosen: Tensor = nn.Buffer(torch.ones(vocabulary, 1))
        self.explicit = nn.Parameter(nn.init.xavier_uniform_(torch.empty(vocabulary, width)))
        self.embeddings = nn.Parameter(nn.init.xavier_uniform_(torch.empty(vocabulary, width)))
        self.gru = nn.GRUCell(width, width)
        self.fuse = nn.Linear(width, width)

    def choose_words(self, texts: Texts, classes: Tensor, count: int) -> None:
        """Keep the words whose counts depend most on the class, by chi-squared."""
        labels = nn.functional.one_hot(classes).to(self.chosen)
        observed = texts.counts.T @ labels
        expected = observed.sum(dim=1, keepdim=True) * labels.mean(dim=0)
        scores = ((observed - expected).square() / expected).nansum(dim=1)
        self.chosen.zero_()[scores.argsort(descending=True, stable=True)[:count]] = 1

    def forward(self, texts: Texts) -> Tensor:
        explicit = texts.counts @ (self.explicit * self.chosen)
        latent = torch.addmm(self.fuse.bias[:, None], self.fuse.weight, self.mean_states(texts)).tanh()
        return torch.cat([explicit.T, latent])

    def mean_states(self, texts: Texts) -> Tensor:
        """[width, texts]. This is `nn.GRU` with the long axis innermost, which is far faster when narrow."""
        gru, width = self.gru, self.gru.hidden_size
        bias_ih, bias_hh = gru.bias_ih[:, None], gru.bias_hh[:, None]
        state = total = self.embeddings.new_zeros(width, len(texts.lengths))
        ended = []
        for words in (texts.words @ self.embeddings).split(texts.running):
            total, done = total.split([len(words), total.shape[1] - len(words)], dim=1)
            ended.append(done)
            state = state[:, : len(words)]
            word_gates, word_news = torch.addmm(bias_ih, gru.weight_ih, words.T).split(2 * width)
            state_gates, state_news = torch.addmm(bias_hh, gru.weight_hh, state).split(2 * width)
            reset, keep = (word_gates + state_gates).sigmoid_().float().chunk(2)
            state = word_news.addcmul(reset, state_news).tanh_().lerp(state, keep)
            total = total + state
        return torch.cat([total, *reversed(ended)], dim=1).index_select(1, texts.places) / texts.lengths
