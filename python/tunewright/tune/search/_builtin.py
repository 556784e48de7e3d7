"""A class for each of the engine's searchers. All take the arguments of `ModelSearcher`."""

from __future__ import annotations

from tunewright.tune.search._model import ModelSearcher


class SobolSearch(ModelSearcher):
    """Scrambled Sobol points, which cover the space more evenly than random ones."""

    _name = "sobol"


class TPESearch(ModelSearcher):
    """The tree-structured Parzen estimator: cheap, and at home in any space."""

    _name = "tpe"


class GPSearch(ModelSearcher):
    """Bayesian optimisation with a Gaussian process, for few and costly trials."""

    _name = "gp"


class CMAESSearch(ModelSearcher):
    """The CMA evolution strategy, for many trials over numbers."""

    _name = "cmaes"


class NSGA2Search(ModelSearcher):
    """The NSGA-II genetic algorithm, for many trials with several objectives."""

    _name = "nsga2"


class CQRSearch(ModelSearcher):
    """Conformal quantile regression with boosted trees, made to go with early stopping."""

    _name = "cqr"


class AutoSearch(ModelSearcher):
    """Picks among the other searchers from the space, the budget and the scheduler."""

    _name = "auto"
