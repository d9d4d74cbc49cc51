"""Networks and tokenizers from an encoder's files. Code that comes with an encoder is never run."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fakehin.console import without_logs
from fakehin.errors import UserError, listing, require

Files = Mapping[str, np.ndarray]
"""The bytes of a config's and a tokenizer's files, by name."""

_SAFELY = {"trust_remote_code": False, "local_files_only": True}
_NO_HUB_KERNELS = {"use_kernels": False}  # on CUDA, transformers would fetch their code from the Hub


def load_tokenizer(folder: Path) -> Any:
    with _reading(folder) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # what the library makes up without the files
        raise UserError(f"The encoder in {folder} has no tokenizer. Save it there with `save_pretrained`.")
    return tokenizer


def load_network(folder: Path, layers: int | None = None, pretrained: bool = True) -> Any:
    """The encoder in float32, with a `pooler` only if its weights have one."""
    with _reading(folder) as transformers, torch.random.fork_rng(devices=[]):
        config = _config(transformers, folder)
        if layers:
            if layers > config.num_hidden_layers:
                raise UserError(
                    f"This encoder has {config.num_hidden_layers} layers, so `layers` cannot be {layers}."
                )
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        if not pretrained:
            network = transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
            return network.get_encoder() if config.is_encoder_decoder else network
        network, report = transformers.AutoModel.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            weights_only=True,
            output_loading_info=True,
            **_NO_HUB_KERNELS,
            **_SAFELY,
        )
    absent = sorted(report["missing_keys"])
    if needed := [key for key in absent if not key.startswith(("pooler.", "decoder."))]:
        raise UserError(f"The encoder in {folder} lacks weights: {listing(needed, 3)}. Choose another.")
    if any(key.startswith("pooler.") for key in absent):
        network.pooler = torch.nn.Identity()
    return network.get_encoder() if config.is_encoder_decoder else network


def pack(folder: Path) -> Files:
    """All of an encoder but its weights, for a checkpoint to hold."""
    with tempfile.TemporaryDirectory() as scratch, _reading(folder) as transformers:
        _config(transformers, folder).save_pretrained(scratch)
        load_tokenizer(folder).save_pretrained(scratch)
        return {file.name: np.fromfile(file, np.uint8) for file in Path(scratch).iterdir() if file.is_file()}


@contextmanager
def unpacked(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, contents in files.items():
            contents.tofile(Path(scratch, Path(name).name))  # a name cannot lead out of the folder
        yield Path(scratch)


def _config(transformers: Any, folder: Path) -> Any:
    # A config could otherwise name an attention kernel on the Hub, which is code.
    config = transformers.AutoConfig.from_pretrained(folder, attn_implementation=None, **_SAFELY)
    if getattr(config, "hidden_act", None) == "gelu_new":
        config.hidden_act = "gelu_pytorch_tanh"  # the same function, in one kernel rather than eight
    return config


@contextmanager
def _reading(folder: Path) -> Iterator[Any]:
    """The library, with no logs or bars of its own, and its failures put in the user's terms."""
    transformers = require("transformers", "transformers")
    bars = transformers.logging.set_tqdm_hook(
        lambda bar, given, named: bar(*given, **named | {"disable": True})
    )
    try:
        with without_logs("transformers"):
            yield transformers
    except UserError:
        raise
    except Exception as error:  # each file format has its own
        cause = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "It needs code of its own, which fakehin never runs. Choose another encoder."
        raise UserError(f"Cannot load the encoder in {folder}: {cause}") from error
    finally:
        transformers.logging.set_tqdm_hook(bars)
