"""Ray Tune's older dialects, each turned into today's once. Private: see docs/ray-tune.md."""
