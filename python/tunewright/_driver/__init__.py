"""The driver's side of a run: it hands the user's objects to the engine."""
