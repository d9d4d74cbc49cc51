"""Where an encoder's files are, and which version of them they are."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fakehin import console
from fakehin.errors import UserError, require

DESCRIPTIONS = ["*.json", "*.txt", "*.model", "*.codes"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # the better format first


@dataclass(frozen=True)
class EncoderSource:
    """`revision` is a commit on the Hugging Face Hub or, if `name` is a folder, a digest of its files."""

    name: str
    revision: str

    @classmethod
    def find(cls, name: str, revision: str | None) -> "EncoderSource":
        """What a name or a folder holds now."""
        folder = Path(name).expanduser()
        if not folder.is_dir():
            return cls(name, _download(name, revision).name)
        if not (folder / "config.json").is_file():
            raise UserError(f"The folder {name} has no config.json. Give one that `save_pretrained` wrote.")
        return cls(str(folder.resolve()), _digest(folder))

    def folder(self) -> Path:
        """The files of this very revision."""
        if not self.revision.startswith("sha256:"):
            return _download(self.name, self.revision)
        # On another machine, a copy in the working folder will do.
        for folder in (Path(self.name), Path(Path(self.name).name)):
            if folder.is_dir() and _digest(folder) == self.revision:
                return folder
        raise UserError(
            f"This model was trained with the encoder in {self.name}, which is missing or has changed. "
            f"Put the same files there or in ./{Path(self.name).name}, or train again."
        )


@cache
def _download(name: str, revision: str | None) -> Path:
    """The folder, named after its commit, that holds a model's files. Python files are never fetched."""
    hub = require("huggingface_hub", "transformers")
    no_bars = require("huggingface_hub.utils", "transformers").disable_progress_bars
    with console.without_logs("huggingface_hub"), no_bars(), console.progress(f"Fetching {name}"):
        try:
            for weights in WEIGHTS:
                patterns = [*DESCRIPTIONS, weights]
                folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=patterns))
                if any(folder.glob(weights)):
                    return folder
            cause = "It has no PyTorch weights."
        except Exception as error:  # the Hub's client has no one class for its failures
            cause = str(error).strip().partition("\n")[0]
    fetch = f"hf download {name}" + (f" --revision {revision}" if revision else "")
    raise UserError(
        f"The encoder {name} is not a folder, and cannot be fetched from huggingface.co: {cause}\n"
        f"Check its name, or run this where there is a connection and copy the Hugging Face cache: {fetch}"
    )


def _digest(folder: Path) -> str:
    files = sorted({file for pattern in DESCRIPTIONS + WEIGHTS for file in folder.glob(pattern)})
    digests = [_file_digest(file.resolve(), file.stat().st_mtime_ns) for file in files]
    return "sha256:" + hashlib.sha256(b"".join(digests)).hexdigest()


@cache
def _file_digest(path: Path, modified: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
