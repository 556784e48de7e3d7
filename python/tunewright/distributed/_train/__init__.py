"""Ray Train's `TorchTrainer` and its helpers, on trials of several workers.

Scripts reach these modules as `train.*`, through `compat.table`. Each module imports its framework
only when something in it is used.
"""
