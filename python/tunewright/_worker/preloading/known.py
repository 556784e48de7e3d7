"""What popular libraries do on import that looks unfit for preloading, and is not."""

# Their modules keep an id, a time or a path of the process for messages or as a unique key, or
# the last item of a loop over a set.
KEEP_HARMLESS_VALUES = frozenset({"joblib", "numpy", "rich", "scipy", "torch", "transformers"})
# They wrap a standard function, and the wrapper treats only the library's own things differently.
PATCH_HARMLESSLY = frozenset({"lightning", "lightning_fabric", "torch"})
# They go through the whole environment, for the variables with this prefix.
VARIABLE_PREFIXES = {"fsspec": "FSSPEC_", "tqdm": "TQDM_"}
