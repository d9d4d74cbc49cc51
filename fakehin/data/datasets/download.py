"""Finding a built-in dataset's files, and downloading them when they are nowhere to be found."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from fakehin.console import note, progress
from fakehin.errors import RunError, UserError, listing
from fakehin.files import cache_dir

_CONNECTIONS = 8


@dataclass(frozen=True)
class Download:
    """A folder of files, and where they come from.

    url: a zip archive that holds the files, or the address under which each of them lies.
    sha256: of the archive, or of the contents of `files` and then `more`, end to end.
    files: what the folder must hold.
    more: what is downloaded besides, and which a user's own copy need not have.
    elsewhere: for each file that does not lie under `url`, the address under which it does.
    """

    folder: str
    url: str
    sha256: str
    files: tuple[str, ...]
    more: tuple[str, ...] = ()
    elsewhere: Mapping[str, str] = field(default_factory=dict, hash=False)

    def find(self) -> Path | None:
        """The folder under $FAKEHIN_DATA, else in the cache, if there is one. Its files are not checked."""
        folder = next((place for place in self._places() if any(place.glob("*"))), None)
        if folder and (missing := [name for name in self.files if not (folder / name).is_file()]):
            raise UserError(
                f"{folder} lacks {listing(missing)}. Put them there from {self._urls}, "
                f"or remove the folder to have it downloaded."
            )
        return folder

    def locate(self) -> Path:
        """The folder, downloaded first if need be."""
        return self.find() or self._download()

    @property
    def _is_archive(self) -> bool:
        return self.url.endswith(".zip")

    @property
    def _urls(self) -> str:
        return " and ".join(dict.fromkeys([self.url, *self.elsewhere.values()]))

    def _places(self) -> list[Path]:
        own = os.environ.get("FAKEHIN_DATA")
        roots = [Path(own).expanduser()] if own else []
        return [root / self.folder for root in (*roots, cache_dir() / "data")]

    def _download(self) -> Path:
        from filelock import FileLock

        folder = self._places()[-1]
        scratch = folder.with_name(f".{folder.name}.partial")
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_name(f".{folder.name}.lock")):
                if self.find():
                    return folder  # another process fetched it while this one waited
                self._fill(scratch)
                scratch.replace(folder)
        except OSError as error:
            raise RunError(
                f"Cannot write {folder}: {error.strerror or error}. "
                f"Set FAKEHIN_CACHE to a folder that you can write to."
            ) from error
        return folder

    def _fill(self, scratch: Path) -> None:
        """Files that an earlier attempt finished are kept, since the checksum covers them too."""
        note(f"Downloading {self._urls}")
        if self._is_archive:
            addresses = {scratch / "archive.zip": self.url}
        else:
            addresses = {
                scratch / name: f"{self.elsewhere.get(name, self.url)}/{name}"
                for name in self.files + self.more
            }
        self._fetch(addresses)
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in addresses)).hexdigest()
        if digest != self.sha256:
            shutil.rmtree(scratch)
            raise UserError(
                f"What {self._urls} sent has the SHA-256 checksum {digest}, not {self.sha256}, "
                f"and was thrown away. Try again.\n{self._by_hand()}"
            )
        if self._is_archive:
            (archive,) = addresses
            with zipfile.ZipFile(archive) as packed:
                packed.extractall(scratch)
            archive.unlink()

    def _fetch(self, addresses: dict[Path, str]) -> None:
        from requests import RequestException

        from fakehin.data.datasets.http import fetch, retrying_session

        missing = [path for path in addresses if not path.is_file()]
        try:
            with (
                progress(f"Downloading {self.folder}", len(missing)) as update,
                retrying_session() as session,
            ):
                if len(missing) == 1:
                    fetch(session, addresses[missing[0]], missing[0], update)
                    return
                with ThreadPoolExecutor(_CONNECTIONS) as pool:
                    for _ in pool.map(lambda path: fetch(session, addresses[path], path), missing):
                        update(advance=1)
        except RequestException as error:
            kept = sum(path.is_file() for path in addresses)
            advice = f" {kept} of {len(addresses)} files are kept: try again for the rest." if kept else ""
            raise UserError(
                f"Cannot download {self._urls}: {_root_cause(error)}.{advice}\n{self._by_hand()}"
            ) from None

    def _by_hand(self) -> str:
        subfolders = dict.fromkeys(f"{Path(name).parent}/" for name in self.more)
        source = f"unpack {self.url}" if self._is_archive else f"fetch the files under {self._urls}"
        return (
            f"To do it by hand, {source} and put {listing([*self.files, *subfolders])} in {self._places()[0]}"
        )


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
