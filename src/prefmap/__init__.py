"""Find wrong labels in preference data, select what is worth training on, and check a test set."""

from importlib.metadata import version

from prefmap.api import (
    Run,
    arbitrate,
    audit,
    check,
    compare,
    decide,
    estimate,
    export,
    influence,
    map,
    open_run,
    rescore,
    review,
    sample,
    show,
    trial,
)
from prefmap.errors import InputError, LimitPassed, ModelError, PrefmapError

__version__ = version("prefmap")
__all__ = [
    "InputError",
    "LimitPassed",
    "ModelError",
    "PrefmapError",
    "Run",
    "arbitrate",
    "audit",
    "check",
    "compare",
    "decide",
    "estimate",
    "export",
    "influence",
    "map",
    "open_run",
    "rescore",
    "review",
    "sample",
    "show",
    "trial",
]
