import os
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

REAL_DATA = Path(os.environ.get("FAKEHIN_DATA") or Path(__file__).parents[2] / "shared" / "data")
STARTUP = Path(__file__).with_name("startup")

runpy.run_path(STARTUP / "sitecustomize.py")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(STARTUP)]))


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """No test reads or writes the user's own cache or data."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAKEHIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("FAKEHIN_DATA", raising=False)
        yield


@pytest.fixture
def real_data(monkeypatch):
    """The folder of real datasets. The test is skipped without it."""
    if not (REAL_DATA / "liar").is_dir():
        pytest.skip("needs the real datasets under $FAKEHIN_DATA")
    monkeypatch.setenv("FAKEHIN_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture
def cli(capfd):
    """Run a command in this process. Gives its `status`, `out` and `err`."""
    from fakehin.cli import run

    def call(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return call
