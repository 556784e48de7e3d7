"""Ray Tune's API."""
