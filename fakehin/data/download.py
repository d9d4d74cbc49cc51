"""Finding a built-in dataset's files."""

import os
from dataclasses import dataclass
from pathlib import Path

from fakehin.errors import UserError
from fakehin.files import cache_dir


@dataclass(frozen=True)
class Download:
    folder: str
    url: str

    def locate(self) -> Path:
        folder = Path(os.environ.get("FAKEHIN_DATA") or cache_dir() / "data") / self.folder
        if not folder.is_dir():
            raise UserError(f"Unpack {self.url} into {folder}.")
        return folder
