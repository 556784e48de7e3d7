"""HyperBand as BOHB needs it."""

from typing import Any

from tunewright.tune.experiment.trial import Trial
from tunewright.tune.schedulers.hyperband import HyperBandScheduler


class HyperBandForBOHB(HyperBandScheduler):
    """HyperBand for the searcher `TuneBOHB`, with the parameters of `HyperBandScheduler`.

    Brackets open largest first and fill before they are cut. Each result gains `hyperband_info`,
    which holds the `budget` when the trial is at a milestone.
    """

    _engine_name = "hb_bohb"

    def choose_trial_to_run(self, tune_controller: Any, allow_recurse: bool = True) -> Trial | None:
        if not allow_recurse:
            raise ValueError("allow_recurse=False is not supported: leave it out")
        return super().choose_trial_to_run(tune_controller)
