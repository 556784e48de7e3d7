"""`ray.cloudpickle`, which scripts use in place of `pickle`."""

# ruff: noqa: F401
from pickle import (
    DEFAULT_PROTOCOL,
    HIGHEST_PROTOCOL,
    PickleError,
    PicklingError,
    Unpickler,
    UnpicklingError,
    load,
    loads,
)

from cloudpickle import (
    CloudPickler,
    Pickler,
    dump,
    dumps,
    register_pickle_by_value,
    unregister_pickle_by_value,
)
