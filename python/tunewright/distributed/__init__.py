"""Training in several workers for one trial, on top of `tune.with_workers`."""
