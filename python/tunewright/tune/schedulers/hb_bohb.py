"""HyperBand as BOHB needs it."""

from tunewright.tune.schedulers.hyperband import HyperBandScheduler


class HyperBandForBOHB(HyperBandScheduler):
    """HyperBand for the searcher `TuneBOHB`, with the parameters of `HyperBandScheduler`.

    Brackets open largest first and fill before they are cut. Each result gains `hyperband_info`,
    which holds the `budget` when the trial is at a milestone.
    """

    _engine_name = "hb_bohb"
