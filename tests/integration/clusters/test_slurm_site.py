"""Runs on a Slurm cluster with GPUs, accounts, limits and a prolog."""

import json
import sys

import pytest

import tunewright
from counting_runs import COUNTING, finish_counting, start_counting, wait_for_trials
from scripting import wait_until
from slurm_cluster import SUBMIT_LIMIT, SlurmCluster, submit

pytestmark = pytest.mark.timeout(400)
LOOK = (sys.executable, COUNTING.with_name("look_around.py"))
SLURM = '{"backend": "slurm"}'
QUARTER_CPU_AND_GPU = '{"cpu": 0.25, "gpu": 1}'


@pytest.fixture(scope="module")
def cluster():
    cluster = SlurmCluster(is_site=True)
    yield cluster
    cluster.close()


@pytest.fixture
def slurm(cluster, script, monkeypatch):
    cluster.wait_until_idle()
    script.environment |= cluster.environment | {"SLURM_LABELIO": "1"}
    monkeypatch.setenv("SLURM_CONF", cluster.environment["SLURM_CONF"])
    yield cluster
    wait_until(lambda: cluster("squeue", "-h") == "")


def output_of(script, job):
    """Unlike `sbatch --wait`, this notices the end at once."""
    job_id = job.stdout.readline().strip()
    assert job_id, job.communicate()[1]
    environment = script.environment
    wait_until(lambda: not script.start_program(["squeue", "-h"], environment).communicate()[0])
    return (script.folder / f"slurm-{job_id}.out").read_text()


@pytest.mark.parametrize(
    ("flags", "gpus"),
    [
        ("--nodes=2 --gres=gpu:2", 4),
        ("--nodes=1 --gres=gpu:a100:3", 3),
        ("--nodes=2 --gpus-per-node=1", 2),
        ("--nodes=1 --ntasks-per-node=4 --gpus-per-task=1", 4),
        ("--nodes=2 --gpus=8", 8),
        ("--nodes=2 --gpus=5", 5),
        ("--gpus=2 --ntasks-per-gpu=2", 2),
        ("--gpus=2 --cpus-per-gpu=2", 2),
        ("--nodes=1 --exclusive", 4),
        ("--nodes=2 --ntasks=5 --gpus-per-task=1", 5),
        ("--array=3 --gres=gpu:2", 2),
        ("--nodelist=n1 --gres=gpu:1 : --nodelist=n2 --gres=gpu:3", 4),
    ],
)
def test_all_of_an_allocations_gpus_are_used_at_once(slurm, script, flags, gpus):
    flags = ("--output=slurm-%j.out", *flags.split())
    job = submit(script, *LOOK, SLURM, gpus, QUARTER_CPU_AND_GPU, flags=flags)
    output = output_of(script, job)
    places = output.splitlines()[-1].split()
    assert len(set(places)) == gpus, output
    assert all(place.partition(":")[2].isdigit() for place in places), output


def test_a_job_without_gpus_leaves_the_nodes_alone(slurm, script):
    job = submit(script, *LOOK, SLURM, 1, QUARTER_CPU_AND_GPU, flags=("--ntasks=1",))
    assert "can never fit" in output_of(script, job)


def test_submitted_jobs_get_their_gpus(slurm, script):
    output = script(LOOK[1], SLURM, 3, '{"gpu": 2}').stdout
    assert len(set(output.split())) == 3
    assert all(place.count(",") == 1 for place in output.split())


def test_the_users_variables_choose_the_account_whose_limit_is_kept(slurm, script):
    options = {"SLURM_ACCOUNT": "limited", "SLURM_TIMELIMIT": "7"}
    driver = start_counting(script, {"backend": "slurm"}, script.folder, SUBMIT_LIMIT, env=options)
    wait_until(lambda: "takes no more jobs" in driver.stderr.readline())
    assert slurm("squeue", "-h", "-o", "%a %l").splitlines() == ["limited 7:00"] * SUBMIT_LIMIT
    places = finish_counting(script, driver, script.folder)
    assert all(len(jobs) == 1 for jobs in places)


def test_lightning_starts_its_own_workers_in_a_trial(slurm, script):
    source = """
        import lightning, tunewright
        from tunewright import tune

        def train(config):
            trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", logger=False)
            environment = trainer.strategy.cluster_environment
            environment.validate_settings(num_devices=2, num_nodes=1)
            return {"kind": type(environment).__name__, "size": trainer.world_size}

        tunewright.init(backend="slurm", log_to_driver=False)
        (result,) = tune.run(train, verbose=0).results.values()
        print(result["kind"], result["size"])
    """
    assert script(source).stdout == "LightningEnvironment 2\n"


def test_a_job_that_reaches_its_time_limit_can_be_resumed(slurm, script):
    counting = (sys.executable, COUNTING, json.dumps({"backend": "slurm"}), *[script.folder] * 2)
    job = submit(script, *counting, flags=("--nodes=2", "--ntasks-per-node=2", "--time=5"))
    wait_for_trials(script, job, 4)
    job_id = slurm("squeue", "-h", "-o", "%i").strip()
    slurm("scontrol", "update", f"JobId={job_id}", "EndTime=now+1")
    output = output_of(script, job)
    assert "JobState=TIMEOUT" in slurm("scontrol", "show", "job", job_id)
    assert "Saved. To go on" in output
    finish_counting(script, submit(script, *counting), script.folder)


def test_a_group_beyond_the_submission_limit_is_refused(slurm, fit, monkeypatch):
    monkeypatch.setenv("SLURM_ACCOUNT", "limited")
    tunewright.init(backend="slurm")
    with pytest.raises(ValueError, match=f"3 workers.* takes only {SUBMIT_LIMIT} of your jobs"):
        fit(tunewright.tune.with_workers(lambda config: 1, SUBMIT_LIMIT + 1))


@pytest.mark.parametrize("arguments", ["--output=log", "--out log", "-l", "--ntasks=2", "-n 2"])
def test_an_argument_that_would_spoil_the_stream_is_refused(slurm, fit, arguments):
    tunewright.init(backend="slurm", srun_args=["-n1", "--ntasks", "1", *arguments.split()])
    with pytest.raises(ValueError, match=f"srun cannot be given {arguments[:2]}(?!ntasks 1|1)"):
        fit(lambda config: 1)
