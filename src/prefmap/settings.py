"""Every option that several verbs share, each defined once. `calls.py` joins them into verbs."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from prefmap.errors import InputError

SCORERS = "head, labels, column:NAME, reference, bertscore[:MODEL], reward:MODEL or judge:MODEL"
FUNCTION = "function:"  # Begins the name of a scorer or a judge that is a Python function.
NOT_STORED = {"overwrite", "fail_on"}
ADDRESSES = "judge_url", "server", "ray"
MAY_NAME_FILES = "eval", "tokenizer", "model", "embedder", "rubric", "guidelines"

Rule = Literal["rated", "pairs", "mutual", "calibrated"]
Mode = Literal["choice", "response"]
Pairing = Literal["all", "best-worst"]
Selection = Literal[
    "confident",
    "high_avg",
    "low_avg",
    "high_var",
    "high_quality",
    "random",
    "low_margin",
    "high_margin",
    "influence",
]
ScoreFunction = Callable[[str, str], float | None]
Scorers = Sequence[str | ScoreFunction] | ScoreFunction
JudgeFunction = Callable[[str, str, str], int | None]
Judges = Sequence[str | JudgeFunction] | JudgeFunction
Texts = Sequence[str]
Function = TypeVar("Function")


class Options(BaseModel):
    """A group of options, given as keyword arguments in Python and as flags in the command."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_python_users_write_it(cls, value: Any, field: ValidationInfo) -> Any:
        """A path will do for a text, and one value for a list of them."""
        annotation = cls.model_fields[str(field.field_name)].annotation
        if annotation not in (Texts, Scorers, Judges):
            return value if annotation is Any else _as_text(value)
        values = value if isinstance(value, list | tuple) else [value] * bool(value)
        return list(dict.fromkeys(own if callable(own) else str(_as_text(own)) for own in values))

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if problem["loc"] else ""
            is_flag = name not in cls.model_fields or cls.model_fields[name].kw_only is not False
            spelt = flag(name) if name and is_flag else name or "options"
            reason = "no such option" if problem["type"] == "extra_forbidden" else problem["msg"]
            raise InputError(f"{spelt}: {reason.removeprefix('Value error, ')}.") from None

    def stored(self, *groups: type["Options"]) -> dict[str, Any]:
        """For run.json: the options of `groups`, or all but the arguments.

        An address may hold a password or a token, so only its host is kept.
        """
        fields = [field for group in groups or [type(self)] for field in group.model_fields.items()]
        names = {name for name, field in fields if field.kw_only is not False} - NOT_STORED
        functions = {name for name, own in fields if own.annotation in (Scorers, Judges)}
        values = self.model_dump(mode="json", include=names - functions)
        values |= {name: list(by_name(getattr(self, name))) for name in functions}
        return values | {name: host_of(values[name]) for name in ADDRESSES if values.get(name)}


def by_name(given: Sequence[str | Function] | Function) -> dict[str, str | Function]:
    """A function is named after itself, and numbered if another has its name."""
    named: dict[str, str | Function] = {}
    for own in given if isinstance(given, Sequence) else [given]:
        name = own
        if not isinstance(name, str):
            name = FUNCTION + getattr(own, "__name__", type(own).__name__).strip("<>")
        named[f"{name}_{len(named) + 1}" if name in named else name] = own
    return named


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def host_of(address: str) -> str:
    return re.split("[/?#]", address.split("://")[-1].rsplit("@", 1)[-1])[0]


def option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class ReadOptions(Options):
    split: str | None = option(None, "The split of a Hub data set or a folder of splits.")
    revision: str | None = option(None, "The branch, tag or commit of a Hub data set.")
    data_dir: str | None = option(None, "The folder to read within a Hub data set.")
    encoding: str | None = option(None, "The text's encoding, such as cp1252. Default: UTF-8.")
    label: str | None = option(None, "The column or aspect that holds the label.")
    columns: str | None = option(
        None, "Map an unknown layout by names or paths: prompt=ask,chosen=good,rejected=bad.text."
    )
    winner: Literal["index", "first-won"] | None = option(
        None, "What a 0/1 winner column means: the winner's index, or 1 where the first won."
    )
    consensus: Literal["majority", "weighted"] | None = option(
        None, "How several raters' votes become a label. Default: majority."
    )
    limit: int | None = option(None, "Read only the first N rows.", ge=1)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not one. Try cp1252, gbk or utf-16") from None
        return name


class CheckOptions(ReadOptions):
    max_length: int | None = option(
        None, "Find pairs that a trainer's cut-off at this many tokens would spoil.", ge=1
    )
    tokenizer: str | None = option(None, "The trainer's tokenizer, for --max-length.")
    eval: str | Path | None = option(None, "A test set to check for leakage from this data.")
    by: Texts = option(
        (), "Break the findings down by this column, and let it into the report. Repeat for more."
    )


class LimitOptions(Options):
    fail_on: Texts = option(
        (),
        "End with status 3 if a check, unreadable, error_rate or worse_slice goes over a limit, "
        "such as 'duplicate>5%'. With no limit, any fails. Repeat for more. In Python it raises "
        "LimitPassed.",
    )


class ModelOptions(Options):
    preset: Literal["cpu", "gpu-4gb", "gpu-8gb", "gpu"] | None = option(
        None, "Which default models to use. Default: by the hardware and its free memory."
    )
    model: str | None = option(None, "The language model: a Hub id or a folder.")
    embedder: str | None = option(None, "The sentence-transformers model: a Hub id or a folder.")
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = option(
        "auto",
        "The models' precision. auto takes the fastest that the hardware supports, and 8 bits "
        "for the head.",
    )
    token_budget: int | None = option(
        None, "Tokens in one forward pass. Default: by the hardware and free memory.", ge=1
    )
    seed: int = option(0, "Fixes folds, samples and planted faults.", ge=0)


class JudgeOptions(Options):
    judge_url: str | None = option(
        None, "An OpenAI-compatible endpoint for the judge, such as http://localhost:8080/v1."
    )
    judge_key_env: str = option(
        "PREFMAP_JUDGE_KEY", "The environment variable that holds the endpoint's key."
    )
    judge_concurrency: int = option(8, "Requests to the endpoint at one time.", ge=1)
    judge_timeout: float = option(120, "Seconds to wait for one reply.", gt=0)


class ClusterOptions(Options):
    server: str | None = option(None, "Score probes on a running vLLM or SGLang at this URL.")
    server_key_env: str = option(
        "PREFMAP_SERVER_KEY", "The environment variable that holds the server's key."
    )
    server_concurrency: int = option(32, "Requests to the server at one time.", ge=1)
    server_timeout: float = option(120, "Seconds to wait for one reply from the server.", gt=0)
    ray: str | None = option(None, "Run the models on the Ray cluster at HOST:PORT, or auto.")


class ScorerOptions(JudgeOptions):
    scorer: Scorers = option(
        (),
        f"{SCORERS}. Repeat to combine. In Python also a function (prompt, response) -> score.",
    )
    rubric: str | Path | None = option(None, "A text file that replaces the judge's rubric.")
    reference_model: str | None = option(None, "A chat model that writes missing references.")

    @property
    def scorers(self) -> dict[str, str | ScoreFunction]:
        return by_name(self.scorer)


class GraphOptions(Options):
    k: int = option(15, "Teachers for each row.", ge=1)
    mode: Mode | None = option(
        None, "How a row is scored. Default: choice for preferences, else response."
    )
    all_ratings: bool = option(False, "Put every rated row in the graph, not only the top-rated.")
    per_token: bool = option(False, "Divide each shift by the student's response tokens.")
    z_threshold: float = option(2.0, "How many standard deviations make a candidate.", gt=0)
    candidate_share: float = option(0.05, "The share that the pairs rule flags.", gt=0, le=1)


class PilotOptions(Options):
    influence: Literal["pilot", "full", "off"] | None = option(
        None,
        "How much of the influence graph to score. Default: full with the gpu preset, off with a "
        "model known to fail the pilot, else pilot.",
    )
    max_hours: float = option(1.0, "The most that a pilot may go on to spend on the graph.", ge=0)


class MapOptions(ClusterOptions, ScorerOptions, ModelOptions):
    pass


class InfluenceOptions(ClusterOptions, GraphOptions, ModelOptions):
    pass


class AuditOptions(PilotOptions, MapOptions, InfluenceOptions):
    pass


class CleanOptions(Options):
    flip: bool = option(False, "Correct the labels that a judge found wrong, and keep their rows.")


class PairOptions(CleanOptions):
    pairs: Pairing = option(
        "all", "For a trainer, where a prompt has more than two responses: which pairs to make."
    )


class ShareOptions(Options):
    keep: float | None = option(None, "The share to keep. Default: a third.", gt=0, le=1)
    balance: str | None = option(None, "Select within each value of this column.")
    calibrated: bool = option(False, "With --select influence, curate by the calibrated rule.")


class SelectOptions(ShareOptions):
    select: Selection | None = option(
        None,
        "Keep only a part, by this rule. confident takes the least suspect rows. low_margin and "
        "high_margin ignore the margin's sign, so high_margin also takes labels that the scorer "
        "strongly opposes.",
    )
    seed: int = option(0, "Fixes a random selection.", ge=0)
