"""A cross-validated search that is a scikit-learn estimator."""

from __future__ import annotations

import numbers
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import _fit_and_score
from sklearn.utils import check_random_state, indexable
from sklearn.utils._param_validation import Interval
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params

from tunewright._study import SearchExhaustedError, Study
from tunewright.sklearn._results import Candidate, cv_results
from tunewright.sklearn._space import ParameterSpace


class SearchCV(BaseSearchCV):  # type: ignore[misc]
    """Takes the place of `RandomizedSearchCV`, with the same arguments and attributes.

    The estimator's own values run first, where the distributions hold them. The searcher then
    learns from each candidate, and one that cannot catch up skips its remaining folds.

    Args:
        estimator: Any estimator or pipeline.
        param_distributions: A dict, or a list of dicts, of SciPy's distributions, lists and
            Tunewright's domains.
        n_iter: How many candidates to try.
        n_jobs: How many candidates run at once. With the same number and `random_state`, a search
            repeats itself.
        searcher: A searcher, or its name.
        racing: Whether a candidate may skip folds.
    """

    _parameter_constraints = {  # noqa: RUF012
        **BaseSearchCV._parameter_constraints,
        "param_distributions": [dict, list, tuple],
        "n_iter": [Interval(numbers.Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
        "racing": ["boolean"],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        searcher: Any = "auto",
        racing: bool = True,
    ) -> None:
        super().__init__(
            estimator=estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.random_state = random_state
        self.searcher = searcher
        self.racing = racing

    def fit(self, X: Any, y: Any = None, **params: Any) -> SearchCV:
        """Runs the search. `groups` goes to the splitter, and other keywords to the estimator."""
        self._validate_params()
        scorers, _ = self._get_scorers()
        x, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(x, params=params))
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(x, y, **routed.splitter.split))
        if not splits:
            raise ValueError("cv gave no splits")
        options = {
            "scorer": scorers,
            "fit_params": routed.estimator.fit,
            "score_params": routed.scorer.score,
            "return_train_score": self.return_train_score,
            "verbose": self.verbose,
        }

        def task(candidate: Candidate) -> Any:
            fold = splits[len(candidate.folds)]
            return delayed(_run_fold)(clone(self.estimator), x, y, fold, candidate.params, options)

        candidates = self._race(task, len(splits))
        self._check_failures(candidates)
        first = next(each.folds[0] for each in candidates if each.folds)
        objective = self._objective_in(first)
        error_score = np.nan if self.error_score == "raise" else self.error_score
        self.cv_results_ = cv_results(candidates, len(splits), objective, error_score)
        self.multimetric_ = "test_score" not in first or hasattr(scorers, "_scorers")
        self.scorer_ = getattr(scorers, "_scorers", scorers)
        self.n_splits_ = len(splits)
        if self.refit or not self.multimetric_:
            self._choose_best(objective)
        if self.refit:
            self._refit(x, y, routed.estimator.fit)
        return self

    def _race(self, task: Callable[[Candidate], Any], n_splits: int) -> list[Candidate]:
        """In each round, every candidate that is running does its next fold."""
        space = ParameterSpace(self.param_distributions, self.estimator.get_params())
        study = Study(
            space.space,
            "max",
            self.searcher,
            int(check_random_state(self.random_state).randint(2**31 - 1)),
            num_samples=self.n_iter,
            scheduler="racing" if self.racing else None,
        )
        candidates: list[Candidate] = []
        running: list[Candidate] = []
        width = effective_n_jobs(self.n_jobs)
        with Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch) as parallel:
            while True:
                while len(running) < width and (candidate := _next_candidate(study, space)):
                    candidates.append(candidate)
                    running.append(candidate)
                if not running:
                    return candidates
                for candidate, outcome in zip(running, parallel(map(task, running)), strict=True):
                    self._record(study, candidate, outcome, n_splits)
                running = [each for each in running if each.trial.status == "RUNNING"]

    def _record(self, study: Study, candidate: Candidate, outcome: Any, n_splits: int) -> None:
        if isinstance(outcome, Exception):
            if self.error_score == "raise":
                raise outcome
            candidate.error = outcome
            study.fail(candidate.trial, repr(outcome))
            return
        candidate.folds.append(outcome)
        objective = self._objective_in(outcome)
        scores = [fold[objective] for fold in candidate.folds]
        is_stopped = self.racing and study.report(candidate.trial, scores[-1])
        if not is_stopped and len(scores) == n_splits:
            study.tell(candidate.trial, float(np.mean(scores)))

    def _objective_in(self, fold: dict[str, float]) -> str:
        """Of several scores, the one that `refit` names, or else the first."""
        keys = [key for key in fold if key.startswith("test_")]
        if keys == ["test_score"]:
            return keys[0]
        self._check_refit_for_multimetric([key.removeprefix("test_") for key in keys])
        return f"test_{self.refit}" if isinstance(self.refit, str) else keys[0]

    def _check_failures(self, candidates: Sequence[Candidate]) -> None:
        errors = [each.error for each in candidates if each.error is not None]
        if len(errors) == len(candidates):
            raise errors[0]
        if errors:
            warnings.warn(
                f"{len(errors)} of {len(candidates)} candidates failed, and score "
                f"{self.error_score}. The first: {errors[0]!r}",
                FitFailedWarning,
                stacklevel=3,
            )

    def _choose_best(self, objective: str) -> None:
        name = objective.removeprefix("test_")
        self.best_index_ = self._select_best_index(self.refit, name, self.cv_results_)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if not callable(self.refit):
            self.best_score_ = self.cv_results_[f"mean_{objective}"][self.best_index_]

    def _refit(self, x: Any, y: Any, fit_params: dict[str, Any]) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = time.monotonic()
        best.fit(*((x,) if y is None else (x, y)), **fit_params)
        self.best_estimator_, self.refit_time_ = best, time.monotonic() - started
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


def _next_candidate(study: Study, space: ParameterSpace) -> Candidate | None:
    try:
        trial = study.ask()
    except SearchExhaustedError:
        return None
    return Candidate(trial, space.params_of(trial.config, trial.seed))


def _run_fold(
    estimator: Any, x: Any, y: Any, fold: Any, params: dict[str, Any], options: dict[str, Any]
) -> dict[str, float] | Exception:
    train, test = fold
    try:
        found = _fit_and_score(
            estimator,
            x,
            y,
            train=train,
            test=test,
            parameters=params,
            return_times=True,
            error_score="raise",
            **options,
        )
    except Exception as error:
        return error
    outcome = {key: found[key] for key in ("fit_time", "score_time")}
    for part in ("test", "train"):
        if (scores := found.get(f"{part}_scores")) is not None:
            named = scores if isinstance(scores, dict) else {"score": scores}
            outcome |= {f"{part}_{name}": float(score) for name, score in named.items()}
    return outcome
