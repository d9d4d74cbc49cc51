"""Damaged checkpoints, another system's locks, and edited code."""

import random
from pathlib import Path

import pytest
import torch

import fakehin
from fakehin.benchmarking import identity
from fakehin.inference import storage

SETTINGS = {"data": {"name": "demo", "articles": 60}, "model": "majority"}


def test_a_flipped_bit_in_the_zip_directory_is_refused_or_harmless(tmp_path):
    path, rng = fakehin.fit(**SETTINGS, out=tmp_path / "run").checkpoint, random.Random(0)
    whole, flipped = path.read_bytes(), tmp_path / "flipped.ckpt"
    expected, start = storage.read(path), whole.index(b"PK\x01\x02")
    entry = whole.rindex(b"PK\x01\x02", 0, whole.rindex(b"data/1"))
    places = [(entry + offset, bit) for offset in range(46) for bit in range(8)]
    refusals = []
    for place, bit in places + [(rng.randrange(start, len(whole)), rng.randrange(8)) for _ in range(100)]:
        flipped.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])
        try:
            contents = storage.read(flipped)
        except fakehin.UserError as error:
            refusals.append(str(error))
            continue
        for part in ("about", "split", "archive"):
            torch.testing.assert_close(contents[part]["arrays"], expected[part]["arrays"], atol=0, rtol=0)
    assert len(refusals) > 100
    assert all("damaged" in refusal for refusal in refusals)


def test_fit_ends_well_where_an_open_file_cannot_be_removed(tmp_path, monkeypatch):
    unlink = Path.unlink

    def as_on_windows(path, **options):
        if path.name == ".lock":
            raise PermissionError
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", as_on_windows)
    assert fakehin.fit(**SETTINGS, out=tmp_path).metrics == fakehin.fit(out=tmp_path, resume=True).metrics


@pytest.mark.parametrize("edited", ["ops.py", "helper.py"])
def test_a_benchmark_notices_an_edit_to_a_shared_module(edited, tmp_path, monkeypatch):
    def key():
        return fakehin.benchmark(config=SETTINGS, fold=0, out=tmp_path).rows[0]["runs"][0]["key"]

    before, digest = key(), identity._of_file
    monkeypatch.setattr(identity, "_of_file", lambda path: digest(path) + "edited" * (path.name == edited))
    assert (key() != before) == (edited == "ops.py")
