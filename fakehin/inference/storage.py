"""A checkpoint's bytes: tensors and JSON in torch's archive, and never pickled code."""

import io
import json
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fakehin.errors import UserError
from fakehin.files import replacing
from fakehin.plugins.base import State

FORMAT = "fakehin"
FORMAT_VERSION = 2
FOLDER = 0x10  # among the attributes of a zip entry


def pack(state: State) -> dict[str, Any]:
    """Sort a state's values by kind. Long lists load far faster as JSON than through the safe unpickler."""
    tensors = {key: value for key, value in state.items() if isinstance(value, torch.Tensor)}
    arrays = {key: torch.tensor(value) for key, value in state.items() if isinstance(value, np.ndarray)}
    plain = {key: value for key, value in state.items() if key not in tensors and key not in arrays}
    try:
        return {"tensors": tensors, "arrays": arrays, "json": json.dumps(plain)}
    except TypeError as error:
        raise UserError(
            f"A plugin's state cannot be saved: {error}. State holds tensors, arrays and JSON values only."
        ) from error


def unpack(packed: Any) -> Any:
    """Undo `pack`, wherever it was applied among nested lists and dicts."""
    if isinstance(packed, list):
        return [unpack(item) for item in packed]
    if not isinstance(packed, dict):
        return packed
    if packed.keys() != {"tensors", "arrays", "json"}:
        return {key: unpack(value) for key, value in packed.items()}
    arrays = {key: value.numpy() for key, value in packed["arrays"].items()}
    return json.loads(packed["json"]) | packed["tensors"] | arrays


def same(one: State, other: State) -> bool:
    """Whether two states would be stored alike, but for the rounding that differs between devices."""
    ours, theirs = pack(one), pack(other)
    try:
        for kind in ("tensors", "arrays"):
            torch.testing.assert_close(
                ours[kind], theirs[kind], rtol=1e-3, atol=1e-4, equal_nan=True, check_device=False
            )
    except AssertionError:
        return False
    return json.loads(ours["json"]) == json.loads(theirs["json"])


def write(path: Path, contents: dict[str, Any]) -> None:
    # Through memory, because torch's own writer reports a full disk as an internal error.
    archive = io.BytesIO()
    torch.save({"format": FORMAT, "format_version": FORMAT_VERSION, **contents}, archive)
    with replacing(path) as scratch:
        scratch.write_bytes(archive.getbuffer())


def read(path: Path) -> dict[str, Any]:
    foreign = f"{path} is not a fakehin checkpoint. Use the best.ckpt that `fakehin fit` leaves."
    try:
        with path.open("rb") as file:
            if file.read(2) != b"PK" and path.stat().st_size > 1:
                raise UserError(foreign)
            with zipfile.ZipFile(file) as archive:
                if archive.testzip():  # torch does not verify checksums
                    raise zipfile.BadZipFile
                if not any(name.endswith("data.pkl") for name in archive.namelist()):
                    raise UserError(foreign)
                if any(entry.external_attr & FOLDER for entry in archive.infolist()):
                    raise zipfile.BadZipFile  # torch would leave that tensor unset, and say nothing
            file.seek(0)
            contents = torch.load(file, map_location="cpu", weights_only=True)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UserError(
            f"Cannot read the checkpoint {path}: {error.strerror}. `fit` leaves one as runs/NAME/best.ckpt."
        ) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        ValueError,
        OverflowError,
        RuntimeError,
    ):
        raise damaged(path) from None
    except pickle.UnpicklingError:
        raise UserError(f"{foreign} This one carries pickled code, which was not run.") from None
    if not isinstance(contents, dict) or contents.get("format") != FORMAT:
        raise UserError(foreign)
    if contents.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{path} is in format {contents.get('format_version')}, and this fakehin reads formats "
            f"up to {FORMAT_VERSION}. Upgrade fakehin."
        )
    return contents


def damaged(path: Path) -> UserError:
    return UserError(f"The checkpoint {path} is truncated or damaged. Copy it again, or train again.")
