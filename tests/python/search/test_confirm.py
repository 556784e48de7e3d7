"""A winner is confirmed on fresh seeds, and the recommendation says what to expect of it."""

import math
import random

import pytest

import tunewright
from tunewright import tune

LINE = {"x": tune.uniform(0, 1, default=0.9)}
LOSS = {"metric": "loss", "mode": "min"}


def true_loss(config):
    return (config["x"] - 0.3) ** 2


def noisy_loss(config, seed, noise=0.03):
    return true_loss(config) + random.Random(f"{seed} {config['x']}").gauss(0, noise)


def search(objective, trials=40, **options):
    study = tunewright.Study(LINE, num_samples=trials, **{"confirm": True, **options})
    go_on(study, objective, trials)
    return study


def go_on(study, objective, trials):
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, objective(trial.config, trial.seed))


def reruns(study):
    return len(study.trials) - len({trial.config["x"] for trial in study.trials})


def train(config):
    seed = tune.get_context().get_trial_seed()
    for step in range(1, 9):
        tune.report({"loss": noisy_loss(config, seed) + 1 / step - 1 / 8, "seed": seed})


@pytest.mark.parametrize("searcher", ["auto", "random", "tpe"])
def test_intervals_hold_the_true_value_and_the_best_is_a_run_of_the_winner(searcher):
    held = 0
    for seed in range(20):
        study = search(noisy_loss, seed=seed, searcher=searcher)
        found = study.recommendation
        seeds = [trial.seed for trial in study.trials if trial.config == found.config]
        assert study.best.config == found.config
        assert len(set(seeds)) == len(seeds) == found.runs
        assert found.interval[1] - found.interval[0] < 1
        held += found.interval[0] <= true_loss(found.config) <= found.interval[1]
    assert held >= 18


def test_a_real_gain_is_claimed_and_one_on_pure_noise_is_not():
    def claims(objective):
        return sum(search(objective, seed=s).recommendation.beats_defaults for s in range(20))

    assert claims(noisy_loss) >= 18
    assert claims(lambda config, seed: random.Random(f"{seed}{config}").random()) <= 1


def test_the_reruns_follow_the_noise():
    def reruns_under(noise):
        objective = lambda config, seed: noisy_loss(config, seed, noise)  # noqa: E731
        return [reruns(search(objective, 60, searcher="random", seed=s)) for s in range(5)]

    assert reruns_under(0) == [3] * 5
    assert 2 * sum(reruns_under(1e-6)) < sum(reruns_under(0.1))


def test_identical_repeats_give_an_exact_value():
    found = search(lambda config, _: true_loss(config)).recommendation
    assert found.interval == (found.value, found.value)
    assert found.beats_defaults
    assert "identical" in str(found)


def test_a_recommendation_exists_from_the_first_result():
    study = tunewright.Study(LINE, mode="max")
    with pytest.raises(ValueError, match="no trial has a number"):
        _ = study.recommendation
    study.tell(study.ask(), 2.0)
    found = study.recommendation
    assert (found.config, found.value, found.runs, found.gain) == ({"x": 0.9}, 2, 1, 0)
    assert found.interval == (-math.inf, math.inf)


def test_without_num_samples_the_race_still_happens():
    rng = random.Random(0)
    planned, open_ended = (tunewright.Study(LINE, confirm=True) for _ in range(2))
    planned.optimize(lambda config: noisy_loss(config, rng.random()), 40)
    go_on(open_ended, noisy_loss, 40)
    assert min(reruns(planned), reruns(open_ended)) >= 4


@pytest.mark.parametrize("chunk", [1, 5])
def test_many_short_plans_leave_most_trials_to_the_search(chunk):
    rng, study = random.Random(0), tunewright.Study(LINE, confirm=True)
    for _ in range(60 // chunk):
        study.optimize(lambda config: noisy_loss(config, rng.random()), chunk)
    assert 4 <= reruns(study) <= 24


def test_leaders_that_tie_at_a_ceiling_do_not_hide_the_noise():
    def capped(config, seed):
        return max(noisy_loss(config, seed), 0.2)

    assert "identical" not in search(capped).recommendation.summary


def test_a_reopened_study_goes_on_alike(tmp_path):
    straight = search(noisy_loss)
    for options in [{"confirm": True, "num_samples": 40}, *[{}] * 7]:
        with tunewright.Study(LINE, path=tmp_path, **options) as study:
            go_on(study, noisy_loss, 5)
    assert [(t.config, t.seed) for t in study.trials] == [
        (t.config, t.seed) for t in straight.trials
    ]
    stored = tune.ResultGrid(tune.ExperimentAnalysis(tmp_path)).get_recommendation()
    assert stored == study.recommendation == straight.recommendation


@pytest.mark.parametrize("scheduler", ["fifo", "asha", "auto", "hyperband"])
def test_a_tuner_reruns_in_full_and_every_reader_agrees(fit, cli, scheduler):
    options = {} if scheduler == "fifo" else {"max_t": 8}
    chosen = tune.create_scheduler(scheduler, **options)
    searcher = tune.create_searcher("auto", seed=1)
    results = fit(
        train, LINE, search_alg=searcher, scheduler=chosen, num_samples=24, confirm=True, **LOSS
    )
    found, firsts = results.get_recommendation(), {}
    for result in results:
        if firsts.setdefault(result.config["x"], result) is not result:
            assert result.metrics["training_iteration"] == 8
            assert result.metrics["seed"] != firsts[result.config["x"]].metrics["seed"]
    assert len(firsts) < len(results) == 24
    assert results.get_best_result().config == found.config
    assert found.gain > 0.2
    best = cli.json("best", results.experiment_path)
    assert best["config"] == best["recommendation"]["config"] == found.config
    assert found.summary in cli("status", results.experiment_path).stdout


def test_a_searcher_of_ones_own_does_not_hear_of_reruns(fit):
    class Walk(tune.search.Searcher):
        def __init__(self):
            super().__init__(**LOSS)
            self.open, self.count = set(), 0

        def suggest(self, trial_id):
            self.open.add(trial_id)
            self.count += 1
            return {"x": self.count / 30}

        def on_trial_complete(self, trial_id, result=None, error=False):
            self.open.remove(trial_id)

    walk = Walk()
    results = fit(train, {}, search_alg=walk, num_samples=20, confirm=True, **LOSS)
    assert (len(results), walk.open) == (20, set())
    assert walk.count < 20
    assert math.isfinite(results.get_recommendation().interval[1])


def test_a_command_gets_its_seed_and_the_console_names_the_gain(cli):
    program = cli.shell_script(
        """
        [ "$2" = "$TUNEWRIGHT_TRIAL_SEED" ] || exit 1
        echo "tunewright: {\\"loss\\": $(( ($2 + $1 * 7919) % 101 ))}"
        """
    )
    words = "run --dir out --metric loss --mode min --seed 1 --confirm --max-concurrent 1"
    shown = cli(
        *words.split(), "--param", "n=randint(0,999,default=5)", "--", program, "{n}", "{seed}"
    )
    found = cli.json("status", "out")["recommendation"]
    assert f"Recommended: n={found['config']['n']}\n{found['summary']}" in shown.stdout
    assert not found["beats_defaults"]
    assert cli.json("trials", "out")[0]["config"] == {"n": 5}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": ["loss", "seed"], "mode": ["min", "min"]}, "one metric"),
        ({}, "one metric"),
        ({**LOSS, "search_alg": tune.search.Repeater(tune.search.TPESearch(), 2)}, "Repeater"),
    ],
)
def test_what_cannot_be_confirmed_is_refused(fit, options, cause):
    with pytest.raises(ValueError, match=cause):
        fit(train, LINE, confirm=True, num_samples=8, **options)
