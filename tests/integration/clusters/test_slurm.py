"""Runs on a real Slurm cluster."""

import json
import sys

import pytest

import doors
import tunewright
from counting_runs import COUNTING, finish_counting, start_counting, wait_for_trials
from scripting import DEADLINE_S, wait_until
from slurm_cluster import SlurmCluster, submit
from steered_runs import steer_a_hanging_run
from tunewright import tune

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def cluster():
    cluster = SlurmCluster()
    yield cluster
    cluster.close()


@pytest.fixture
def slurm(cluster, script, monkeypatch):
    cluster.wait_until_idle()
    script.environment |= cluster.environment
    monkeypatch.setenv("SLURM_CONF", cluster.environment["SLURM_CONF"])
    yield cluster
    wait_until(lambda: cluster("squeue", "-h") == "")


def submit_counting(script, storage, **options):
    arguments = ('{"backend": "slurm"}', storage, script.folder)
    return submit(script, sys.executable, COUNTING, *arguments, **options)


def test_short_trials_share_one_step_on_each_node(slurm, script, cli):
    train = cli.shell_script('echo "tunewright: {\\"step\\": $SLURM_STEP_ID}"')
    space = ("--param", "x=uniform(0,1)", "--samples", "40")
    job = submit(
        script, "tunewright", "run", "--dir", "out", "--backend", "slurm", *space, "--", train
    )
    assert job.wait() == 0, next(script.folder.glob("slurm-*.out")).read_text()
    steps = [trial["metrics"]["step"] for trial in cli.json("trials", "out")]
    assert (len(steps), set(steps)) == (40, {0, 1})


def test_a_cpp_program_submits_jobs(slurm, script, cli):
    experiment = {"x": [4, 5, 6], "directory": "out", "backend": "slurm", "partition": "main"}
    process = doors.start(script, "c++", experiment | {"max_jobs": 2})
    assert process.communicate(timeout=DEADLINE_S)[0] == "1\n"
    assert cli.json("status", "out")["counts"]["TERMINATED"] == 3
    assert "JobName=tunewright" in slurm("scontrol", "show", "job")


def test_trainers_use_the_allocation_or_submit_jobs(slurm, script):
    python = (sys.executable, "-m", "tunewright", COUNTING.with_name("training.py"))
    arguments = ('{"backend": "slurm"}', script.folder)
    job = submit(script, *python, *arguments, "nested:2", "nested:1")
    status, output = job.wait(), next(script.folder.glob("slurm-*.out")).read_text()
    assert (status, output) == (0, "2 nodes\n1 nodes\n")
    slurm.wait_until_idle()
    driver = script.start_program([*python, *arguments, "alone:2", "nested:1"])
    output, errors = driver.communicate(timeout=DEADLINE_S)
    assert (driver.returncode, output.splitlines()[:1]) == (0, ["2 nodes"]), errors


def test_a_job_that_is_ended_leaves_a_resumable_experiment(slurm, script):
    job = submit_counting(script, script.folder)
    wait_for_trials(script, job, 4)
    job_id = job.stdout.readline().strip()
    slurm("scancel", job_id)  # the same signals as at a time limit
    job.wait()  # sbatch may return before the job's processes have ended, and then with 0
    wait_until(lambda: slurm("squeue", "-h") == "")
    assert " ExitCode=0:15" in slurm("scontrol", "show", "job", job_id)
    assert "Saved. To go on" in next(script.folder.glob("slurm-*.out")).read_text()
    places = finish_counting(script, submit_counting(script, script.folder), script.folder)
    assert all(len(jobs) == 2 for jobs in places)


def test_p14_preempted_jobs_are_replaced_on_a_network_file_system(slurm, script, cli):
    script.environment["TUNEWRIGHT_NETWORK_FILESYSTEM"] = "1"
    options = {"backend": "slurm", "partition": "main"}
    driver = start_counting(script, options, script.folder)
    assert cli.json("status", "run")["counts"]["RUNNING"] == 4
    assert not list(script.folder.glob("run/.tunewright/*-shm"))
    second = script(COUNTING, json.dumps(options), script.folder, script.folder, check=False)
    assert str(driver.pid) in second.stderr

    victim = next(script.folder.glob("waiting-1-*")).name.split("-")[2]
    slurm("scancel", victim)
    wait_until(lambda: "was lost" in driver.stderr.readline())
    places = finish_counting(script, driver, script.folder)
    assert [len(jobs) for jobs in places] == [2, 1, 1, 1]


def test_p35_one_of_two_experiments_on_a_node_is_cancelled(slurm, script):
    flags = ("--nodelist=n1", "--ntasks=1")
    cancelled = submit_counting(script, script.folder / "a", flags=flags)
    spared = submit_counting(script, script.folder / "b", flags=flags)
    wait_for_trials(script, spared, 2)
    slurm("scancel", cancelled.stdout.readline().strip())
    cancelled.wait()
    assert all(len(jobs) == 1 for jobs in finish_counting(script, spared, script.folder / "b"))


def test_a_killed_driver_leaves_no_job(slurm, script):
    options = {"backend": "slurm", "srun_args": ["--nodelist=n1"]}
    driver = start_counting(script, options, script.folder, 2)
    assert "PD" in slurm("squeue", "-h", "-o", "%t")
    driver.kill()
    wait_until(lambda: slurm("squeue", "-h") == "" and not script.survivors())


@pytest.mark.parametrize(
    ("options", "cpus", "error"),
    [({}, 64, "with 64 CPU"), ({"partition": "absent"}, 1, "(?i)invalid partition")],
)
def test_p1_what_slurm_refuses_is_one_error(slurm, fit, options, cpus, error):
    tunewright.init(backend="slurm", **options)
    with pytest.raises(ValueError, match=error):
        fit(tune.with_resources(lambda config: 1, {"cpu": cpus}))


def test_a_run_on_slurm_is_steered_from_outside_its_jobs(slurm, script):
    steer_a_hanging_run(script, "command", script.folder / "out", backend="slurm")
