"""How many trials run at once, and which threads and devices each gets."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

import tunewright
from scripting import linux_layer_only
from tunewright import tune
from tunewright.tune.search import GPSearch


class PeakConcurrency(tune.Callback):
    """Notes the largest number of trials that ran at once."""

    most = 0

    def on_trial_start(self, trials, **info):
        self.most = max(self.most, sum(trial.status == "RUNNING" for trial in trials))


def barrier_trainable(size):
    """A trainable that ends only once `size` trials have started, which thus ran together."""

    def train(config):
        Path("started").touch()
        while len(list(Path("..").glob("*/started"))) < size:
            time.sleep(0.02)
        return {"devices": os.environ["CUDA_VISIBLE_DEVICES"], "ids": tunewright.get_gpu_ids()}

    return train


@pytest.fixture
def one_cpu():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


@pytest.mark.usefixtures("one_cpu")
@pytest.mark.parametrize(
    ("slurm", "override", "slots", "shown"),
    [
        pytest.param("64", None, 1, "1 CPU (from CPU affinity)", marks=linux_layer_only),
        ("1", None, 1, "1 CPU (from Slurm)"),
        ("1", 3, 3, "3 CPUs (from init)"),
    ],
)
def test_p32_the_smallest_limit_is_shown_and_kept_unless_overridden(
    fit, monkeypatch, capsys, slurm, override, slots, shown
):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", slurm)
    tunewright.init(num_cpus=override)
    concurrency = PeakConcurrency()
    results = fit(
        barrier_trainable(slots), num_samples=slots + 2, callbacks=[concurrency], verbose=1
    )
    assert results.num_terminated == slots + 2
    assert concurrency.most == slots
    assert shown in capsys.readouterr().out


@linux_layer_only
def test_p32_half_a_cpu_of_quota_gives_one_slot_and_no_quota_leaves_the_affinity(script):
    source = script.write(
        "confined.py",
        """
        import subprocess
        from pathlib import Path
        import tunewright
        from tunewright import tune

        mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text().splitlines()]
        roots = [Path(mount[4]) for mount in mounts if mount[-3] in ("cgroup", "cgroup2")]
        assert roots
        for root in roots:
            subprocess.check_call(["mount", "-t", "tmpfs", "tmpfs", root])
        for version_1, version_2 in (("50000", "50000 100000"), ("-1", "max 100000")):
            for root in roots:
                (root / "cpu.max").write_text(version_2)
                (root / "cpu.cfs_quota_us").write_text(version_1)
                (root / "cpu.cfs_period_us").write_text("100000")
            tune.run(lambda config: 1, verbose=1)
            tunewright.shutdown()
        """,
    )
    # In a mount namespace of its own, the script can put other files in place of its groups'.
    command = ["unshare", "--mount", "--map-root-user", sys.executable, source]
    environment = {k: v for k, v in script.environment.items() if not k.startswith("SLURM_")}
    output = subprocess.check_output(command, env=environment, text=True)
    limited, unlimited = [line for line in output.splitlines() if line.startswith("Tuning")]
    cores = len(os.sched_getaffinity(0))
    assert f"on 1 CPU (from {'cgroup quota' if cores > 1 else 'CPU affinity'})" in limited
    assert f"on {cores} CPU" in unlimited
    assert "(from CPU affinity)" in unlimited


THREAD_COUNTS = """
    import ctypes
    import numpy
    import threadpoolctl

    openmp = ctypes.CDLL("libgomp.so.1")

    def train(config):
        (blas,) = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
        return {"threads": [openmp.omp_get_max_threads(), blas["num_threads"]]}
"""


@pytest.mark.parametrize(("exported", "expected"), [("", [1, 4, 1]), ("2", [2, 2, 2])])
def test_p33_preloaded_libraries_report_the_trials_threads(script, exported, expected):
    script.write("counts.py", THREAD_COUNTS)
    done = script(
        """
        import counts
        import tunewright
        from tunewright import tune

        tunewright.init(num_cpus=4)
        train = tune.with_resources(counts.train, lambda config: {"cpu": config["cpus"]})
        analysis = tune.run(train, config={"cpus": tune.grid_search([1, 4, 1])}, verbose=0)
        print([trial.last_result["threads"] for trial in analysis.trials])
        """,
        env={"OMP_NUM_THREADS": exported},
    )
    cores = len(os.sched_getaffinity(0))  # OpenBLAS never takes more
    assert json.loads(done.stdout) == [[count, min(count, cores)] for count in expected]


def test_p33_a_native_searcher_starts_no_pool_of_threads(fit):
    class Threads(tune.Callback):
        def on_step_end(self, **info):
            seen.update(os.listdir("/proc/self/task"))

    before, seen = set(os.listdir("/proc/self/task")), set()
    tunewright.init(num_cpus=64)
    results = fit(
        lambda config: {"loss": config["x"] ** 2},
        {"x": tune.uniform(-1, 1)},
        metric="loss",
        mode="min",
        search_alg=GPSearch(seed=0),
        num_samples=16,
        max_concurrent_trials=2,
        callbacks=[Threads()],
    )
    assert results.num_terminated == 16
    assert seen
    assert len(seen - before) <= 2


@pytest.mark.parametrize(
    ("devices", "share", "per_device"),
    [(["4", "6"], 0.4, 2), (["GPU-0a1b", "GPU-2c3d"], 0.4, 2), (["4", "6"], 0.1, 10)],
)
def test_p34_shares_fill_the_listed_devices_exactly(fit, monkeypatch, devices, share, per_device):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(devices))
    concurrency, together = PeakConcurrency(), 2 * per_device
    train = tune.with_resources(barrier_trainable(together), {"gpu": share})
    results = list(fit(train, num_samples=together + 3, callbacks=[concurrency]))
    assert concurrency.most == together
    seen = [result.metrics["devices"] for result in results]
    assert Counter(seen[:together]) == dict.fromkeys(devices, per_device)
    assert set(seen[together:]) <= set(devices)
    assert [list(map(str, result.metrics["ids"])) for result in results] == [[one] for one in seen]


def test_p34_a_trial_without_a_share_sees_no_device(fit, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    (result,) = fit(tune.with_resources(barrier_trainable(1), {"cpu": 1, "gpu": 0}))
    assert (result.metrics["devices"], result.metrics["ids"]) == ("", [])
