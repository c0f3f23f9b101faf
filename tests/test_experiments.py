import json
import os
import signal

import numpy as np
import pytest

import boltzbook as bb
from boltzbook.pretrained import RECORDS, WEIGHTS, records
from experiments import names
from experiments.__main__ import main
from experiments.lab import Lab

V = bb.datasets.bars_and_stripes(3)


def shipped():
    return {path: path.read_bytes() for path in [*RECORDS.iterdir(), *WEIGHTS.iterdir()]}


@pytest.mark.parametrize("name", names())
def test_each_script_runs_tiny_and_gives_the_recorded_rows(name, tmp_path):
    before = shipped()
    main([name, "--tiny", "--checkpoints", str(tmp_path)])
    assert shipped() == before
    record = json.loads((tmp_path / f"{name}-0-tiny" / f"{name}-0.json").read_text())
    for expected in records()[name]:
        assert [row["key"] for row in record["rows"]] == [row["key"] for row in expected["rows"]]
    assert all(row["values"] and row["cpu_seconds"] >= 0 for row in record["rows"])


def test_every_record_has_a_script():
    assert list(records()) == names()


def test_an_unknown_name_is_refused_with_the_choices(capsys):
    with pytest.raises(SystemExit):
        main(["rmb"])
    assert "centring, classifier, dbn" in capsys.readouterr().err


@pytest.mark.parametrize("seed, tiny, validate", [(1, 1, 0), (0, 1, 0), (0, 0, 1)])
def test_trial_runs_write_outside_the_package(seed, tiny, validate, tmp_path):
    assert Lab("trial", tmp_path, seed, tiny, validate).write_record().is_relative_to(tmp_path)


def test_another_seed_adds_a_record_and_leaves_the_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.lab.RECORDS", tmp_path / "records")
    monkeypatch.setattr("experiments.lab.WEIGHTS", tmp_path / "weights")
    monkeypatch.setitem(records.__globals__, "RECORDS", tmp_path / "records")
    labs = [Lab("trial", tmp_path, seed, tiny=False) for seed in (10, 2, 0)]
    for lab in labs:
        lab.write_record()
    assert [record["seed"] for record in records()["trial"]] == [0, 2, 10]
    assert len({seed for lab in labs for seed in lab.seeds(5)}) == 15
    labs[0].once("nothing", int)
    labs[0].ship("rbm", bb.train_rbm(V, 2, epochs=0).model)
    assert not (tmp_path / "weights").exists()
    assert (labs[0].folder / "rbm.npz").exists()


def test_validation_holds_out_training_images(tmp_path):
    digits = Lab("trial", tmp_path, 0, tiny=False, validate=True).digits()
    labels = np.concatenate([digits.labels, digits.labels_test])
    assert np.array_equal(labels, bb.datasets.mnist().train_labels)
    assert len(digits.X) == 50_000


def test_a_stage_is_reused_until_its_arguments_change(tmp_path):
    calls = []

    def total(x, scale):
        calls.append(scale)
        return scale * x.sum()

    for x, scale in (np.ones(3), 1), (np.ones(3), 1), (np.ones(3), 2), (np.zeros(3), 2):
        assert Lab("trial", tmp_path, 0, True).once("sum", total, x, scale=scale) == scale * x.sum()
    assert calls == [1, 2, 2]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_training_stopped_by_ctrl_c_ends_as_an_unbroken_run(tmp_path):
    seen = []

    def monitor(rbm):
        seen.append(None)
        if len(seen) == 4:
            os.kill(os.getpid(), signal.SIGINT)
        return {}

    def train():
        lab = Lab("trial", tmp_path, 0, True)
        return lab.train("rbm", bb.train_rbm, V, 3, epochs=10, monitor=monitor, rng=0).model

    with pytest.raises(KeyboardInterrupt):
        train()
    assert np.array_equal(train().W, bb.train_rbm(V, 3, epochs=10, rng=0).model.W)
    assert np.array_equal(train().W, train().W)
    assert len(seen) == 11  # Only the epoch that was cut short is measured twice.


def test_the_shipped_dbn_scores_as_recorded():
    digits, dbn = bb.datasets.mnist(), bb.pretrained("dbn")
    error = 100 * np.mean(dbn.predict(digits.test_images / 255) != digits.test_labels)
    (row,) = [row for row in records()["dbn"][0]["rows"] if row["key"] == "shipped"]
    assert error == pytest.approx(row["values"][0], abs=0.035)
    assert dbn.top.W.dtype == dbn.generative[0].dtype == np.float32


def test_the_shipped_rbm_scores_as_recorded():
    V_test = bb.binarize(bb.datasets.mnist().test_images / 255, "sample", rng=0)
    (row,) = [row for row in records()["rbm"][0]["rows"] if row["key"] == "long"]
    score = bb.pretrained("rbm").log_likelihood(V_test, row["log_z"][0]).mean()
    assert score == pytest.approx(row["values"][0], abs=0.05)


def test_pretrained_gives_a_fresh_copy_and_names_its_choices():
    bb.pretrained("rbm").W[:] = 0
    assert bb.pretrained("rbm").W.any()
    with pytest.raises(ValueError, match="'dbn'"):
        bb.pretrained("../records/rbm")
