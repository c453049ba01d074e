"""Changing the model in flight."""

import os
import signal

import numpy as np
import polars as pl

from neurosat_ros import simulate
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.control.models.model_file import ModelFile


def offer(probe, source):
    return probe.set("controller", str(source), "neurocontroller")


def test_a_bad_file_is_refused_a_poor_model_is_gone_back_on_and_all_that_flew_are_kept(probe, tmp_path):
    pid = load_model("pid")
    poor = ModelFile("pid", pid.weights | {"feed": np.zeros(1), "ki": np.array([1e-3])}, pid.coverage, "test", 0)
    (tmp_path / "poor").write_bytes(poor.to_bytes())
    (tmp_path / "cut").write_bytes(poor.to_bytes()[:-9])
    run = probe.flying("--scenario", "sine", "--duration", 9000, "--speed", "max")
    refusal = offer(probe, tmp_path / "cut")
    assert not refusal.successful and "truncated" in refusal.reason
    probe.wait_for(lambda: len(probe.torques) > 100)
    assert offer(probe, tmp_path / "poor").successful
    probe.wait_for(lambda: "tracked worse" in probe.status("message", "neurocontroller"))
    assert offer(probe, "self-tuning").successful
    probe.wait_for(lambda: probe.status("controller", "neurocontroller") == "self-tuning")
    run.nodes()["neurocontroller"].kill()
    probe.wait_for(lambda: "restart" in (tmp_path / "bag/models/flown.csv").read_text())
    run.finish(signal.SIGINT)

    flown = pl.read_csv(tmp_path / "bag/models/flown.csv")["file"]
    kept = [load_model(tmp_path / "bag/models" / name).digest for name in flown]
    assert kept == [
        each.digest for each in (load_model("neural"), poor, load_model("neural"), *[load_model("self-tuning")] * 2)
    ]


def test_the_learner_updates_the_controller_from_an_idle_priority(probe, tmp_path):
    run = probe.flying("--scenario", "mismatch", "--duration", 9000, "--speed", 5, "--learn")
    workers = [child for child in run.nodes()["learner"].children() if "spawn_main" in " ".join(child.cmdline())]
    probe.wait_for(lambda: "new model" in probe.status("message", "neurocontroller"), 240)
    assert [os.sched_getscheduler(worker.pid) for worker in workers] == [os.SCHED_IDLE]
    count = len(probe.torques)
    probe.wait_for(lambda: len(probe.torques) > count + 250)
    run.finish(signal.SIGINT)
    assert not workers[0].is_running()
    # Flown again without ROS, since on a busy machine the network is late, and the recording then shows the PID.
    models = [tmp_path / "bag/models" / name for name in pl.read_csv(tmp_path / "bag/models/flown.csv")["file"][:2]]
    before, after = (simulate("mismatch", controller=str(model)) for model in models)
    assert np.median(np.abs(after.rate - after.setpoint)) < 0.95 * np.median(np.abs(before.rate - before.setpoint))
