"""A library call leaves the caller's process as it found it."""

import csv
import logging
import os
import random
import signal
import sys
import warnings

import numpy as np
import optuna
import pytest
import torch
from lightning.pytorch.callbacks import LambdaCallback
from planted import planted

import fakehin
from fakehin.models import HGAT

SETTINGS = {"data": {"name": "demo", "articles": 120}, "model": "hgat", "max_epochs": 3, "accelerator": "cpu"}


@pytest.fixture(autouse=True)
def _ctrl_c_is_heard():
    """A shell starts its background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def process():
    return {
        "environment": {key: value for key, value in os.environ.items() if key != "PYTEST_CURRENT_TEST"},
        "random": (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        "torch": (
            torch.are_deterministic_algorithms_enabled(),
            torch.get_num_threads(),
            torch.is_grad_enabled(),
        ),
        "distributed": torch.distributed.is_initialized(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "logs": [logging.getLogger(name).level for name in ("", "lightning.pytorch", "lightning.fabric")],
        "others": (csv.field_size_limit(), optuna.logging.get_verbosity(), list(warnings.filters)),
        "main": sys.modules["__main__"],
    }


@pytest.fixture(autouse=True)
def _unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted(120).write_csv("table.csv")
    fakehin.fit(**SETTINGS)  # some libraries set things up when they are imported
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda _: pytest.fail("It reseeded every GPU."))
    before = process()
    yield
    assert process() == before


def test_after_each_call():
    run = fakehin.fit("table.csv", "hgat", max_epochs=2, deterministic=True)
    assert fakehin.test(run.checkpoint)["n"] == len(run.predictor.predict("table.csv")) / 10
    assert fakehin.benchmark("table.csv", "svm", fold=0, trials=2, workers=1).rows[0]["trials"] == 2


def test_deterministic_training_does_without_the_slow_cublas_setting():
    seen = []
    watch = LambdaCallback(on_train_start=lambda *_: seen.append(process()))
    fakehin.fit(**SETTINGS, deterministic=True, callbacks=[watch])
    assert seen[0]["torch"][0]
    assert seen[0]["environment"].keys() & {"CUBLAS_WORKSPACE_CONFIG"} <= os.environ.keys()


def test_lightnings_warnings_reach_the_caller():
    with pytest.warns(UserWarning, match="bf16-mixed"):
        fakehin.fit(**SETTINGS, precision="16-mixed")


@pytest.mark.parametrize("hook", ["on_fit_start", "on_train_batch_end", "on_validation_start", "on_fit_end"])
def test_ctrl_c_raises_keyboard_interrupt(hook):
    press = LambdaCallback(**{hook: lambda *_: signal.raise_signal(signal.SIGINT)})
    with pytest.raises(KeyboardInterrupt):
        fakehin.fit(**SETTINGS, callbacks=[press], out="run")
    assert fakehin.fit(**SETTINGS, out="run", resume=True).metrics == fakehin.fit(**SETTINGS).metrics


def test_ctrl_c_stops_a_benchmark(monkeypatch):
    monkeypatch.setattr(HGAT, "freeze", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        fakehin.benchmark("table.csv", "hgat", workers=1)
