"""From token ids to one vector for each text."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from fakehin.errors import UserError
from fakehin.featurizers.encoder.linear import use_onednn
from fakehin.featurizers.encoder.recipe import Pooling
from fakehin.graph.hin import PADDING

TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 16_384, "mps": 8192}  # a CPU gains nothing from more, and pads more


def by_length(lengths: Tensor, device: torch.device) -> Iterator[tuple[Tensor, int]]:
    """Groups of rows of much the same length, longest first, each with its greatest length."""
    lengths, order = lengths.sort(descending=True, stable=True)
    start, listed = 0, lengths.clamp(min=1).tolist()
    while start < len(listed):
        count = max(1, TOKENS_AT_ONCE[device.type] // listed[start])
        yield order[start : start + count], listed[start]
        start += count


class Encoder(nn.Module):
    """Maps [texts, tokens] to [texts, dim]. A text's windows are averaged, weighted by their lengths."""

    learning_rate: float | None = None

    def __init__(self, network: Any, pooling: Pooling, window: int) -> None:
        super().__init__()
        if pooling == "pooler" and isinstance(getattr(network, "pooler", None), nn.Identity | None):
            raise UserError("This encoder has no pretrained pooler. Choose another pooling, such as cls.")
        if pooling == "last_three" and network.config.num_hidden_layers < 3:
            raise UserError("This encoder has fewer than three layers. Choose another pooling, such as cls.")
        use_onednn(network)
        self.network, self.pooling, self.window = network, pooling, window
        self.dim = network.config.hidden_size * (3 if pooling == "last_three" else 1)
        self.padding = network.config.pad_token_id or 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # On another rank, a network gives its hidden states only once one of its class has been built.
        with torch.device("meta"):
            type(self.network)(self.network.config)

    def forward(self, tokens: Tensor) -> Tensor:
        if self.training and torch.is_autocast_enabled("cpu"):
            self.network.set_attn_implementation("eager")  # the fused kernel's backward is slow in bf16
        if tokens.shape[1] > self.window:
            tokens = nn.functional.pad(tokens, (0, -tokens.shape[1] % self.window), value=PADDING)
        windows = tokens.unflatten(1, (-1, min(self.window, tokens.shape[1])))
        lengths = (windows != PADDING).sum(2)
        used = lengths.flatten().nonzero()[:, 0]
        vectors = torch.zeros(lengths.numel(), self.dim, device=tokens.device)
        for rows, longest in by_length(lengths.flatten()[used], tokens.device):
            vectors[used[rows]] = self._pool(windows.flatten(0, 1)[used[rows], :longest]).float()
        shares = lengths / lengths.sum(1, keepdim=True).clamp(min=1)
        return (vectors.unflatten(0, lengths.shape) * shares[..., None]).sum(1)

    def _pool(self, tokens: Tensor) -> Tensor:
        real = tokens != PADDING
        output = self.network(
            input_ids=tokens.where(real, self.padding),
            attention_mask=real.long(),
            output_hidden_states=self.pooling == "last_three",
        )
        states = output.last_hidden_state
        match self.pooling:
            case "mean":
                return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
            case "cls":
                return states[:, 0]
            case "pooler":
                return output.pooler_output
            case "last_three":
                return torch.cat([layer[:, 0] for layer in output.hidden_states[-3:]], dim=1)
            case "max":
                return states.where(real[..., None], -torch.inf).amax(1)
            case "last_token":
                return states[torch.arange(len(states)), real.sum(1) - 1]
