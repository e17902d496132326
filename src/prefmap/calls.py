"""Each verb's arguments and options. Its Python signature and its flags are made from these."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from prefmap.settings import (
    AuditOptions,
    CheckOptions,
    CleanOptions,
    InfluenceOptions,
    JudgeOptions,
    Judges,
    LimitOptions,
    MapOptions,
    ModelOptions,
    Options,
    PairOptions,
    ReadOptions,
    Rule,
    ScorerOptions,
    Selection,
    SelectOptions,
    ShareOptions,
    Texts,
    option,
)

Place = str | os.PathLike[str]
Step = Literal["keep", "drop", "flip", "relabel", "undo"]
Rows = int | Sequence[int] | str

SAMPLE_ROWS, MOST_ROWS = 150, 10_000_000
HEAD_SEEDS, LORA_SEEDS = 10, 5
BETA = {"dpo": 0.1, "simpo": 2.0}
REGIONS = "high_avg", "low_avg", "high_var"


class CheckCall(LimitOptions, CheckOptions):
    data: Any = Field(
        kw_only=False,
        description="A file, a folder, a glob or a Hub id. In Python also a Dataset, a data frame "
        "or a list of dicts.",
    )
    out: Place = Field(kw_only=False, description="The run folder to make or resume.")
    overwrite: bool = option(
        False, "If the folder holds results for other data, discard those that this won't replace."
    )

    @model_validator(mode="after")
    def _a_limit_needs_its_tokenizer(self) -> Self:
        if (self.max_length is None) != (self.tokenizer is None):
            raise ValueError(
                "--max-length and --tokenizer go together: give the trainer's limit and its model, "
                "such as --max-length 1024 --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct"
            )
        return self


class MapCall(MapOptions, CheckCall):
    pass


class InfluenceCall(InfluenceOptions, CheckCall):
    pass


class AuditCall(AuditOptions, CheckCall):
    pass


class RunCall(Options):
    run_path: Place = Field(kw_only=False, description="A run folder.")


class CompareCall(Options):
    run_path: Place = Field(kw_only=False, description="The earlier delivery's run folder.")
    other: Place = Field(kw_only=False, description="The later delivery's run folder.")


class ShowCall(RunCall):
    row: int = Field(kw_only=False, description="The row's number in the input, from 0.")


class LogOptions(Options):
    who: str = option("", "Your name, for the log.")


class ReviewCall(LogOptions, RunCall):
    port: int = option(0, "The port to serve on. Default: any free one.", ge=0, le=65535)
    sample: bool = option(False, "Answer the random sample, blind, in place of the queue.")


class SampleCall(RunCall):
    sheet: Place = Field(kw_only=False, description="The file to write: .csv, .xlsx or .jsonl.")
    rows: int = option(SAMPLE_ROWS, "How many rows to draw, of those with no answer yet.", ge=1)
    seed: int = option(0, "Fixes the draw. Give each person another.", ge=0)
    overwrite: bool = option(False, "Replace the file, with any answers in it.")


class EstimateCall(LimitOptions, LogOptions, RunCall):
    sheet: Any = Field(
        default=None,
        kw_only=False,
        description="A sheet from sample, wholly or partly filled in. Default: only the answers "
        "recorded so far. In Python also a data frame or a list of dicts.",
    )
    within: float | None = option(
        None, "Say how many answers would give the rate to within this, such as 0.03.", gt=0, lt=1
    )
    encoding: str | None = ReadOptions.model_fields["encoding"]  # type: ignore[assignment]


class DecideCall(LogOptions, RunCall):
    row: Rows = Field(
        kw_only=False,
        description="The row's number in the input, from 0, or several, such as 3,7,10-19. In "
        "Python also a list or an array of them.",
    )
    action: Step = Field(kw_only=False, description="undo withdraws the decision in force.")
    label: list[float] | None = option(None, "For relabel: the new label. One for each response.")
    reason: str = option("", "Why, for the log.")

    @field_validator("row", mode="before")
    @classmethod
    def _as_numbers(cls, rows: Any) -> Any:
        for method in ("to_pylist", "tolist"):  # Arrow's, then NumPy's and pandas'.
            if hasattr(rows, method):
                return getattr(rows, method)()
        if not isinstance(rows, str):
            return rows
        if not re.fullmatch(
            r"\d{1,9}(-\d{1,9})?(,\d{1,9}(-\d{1,9})?)*", rows := rows.replace(" ", "")
        ):
            raise ValueError("give a number, or several as in 3,7,10-19")
        spans = [sorted(map(int, own.split("-"))) for own in rows.split(",")]
        if sum(own[-1] - own[0] for own in spans) > MOST_ROWS:
            raise ValueError(f"give at most {MOST_ROWS:,} rows")
        return (
            int(rows)
            if rows.isdigit()
            else [n for own in spans for n in range(own[0], own[-1] + 1)]
        )


class ArbitrateCall(JudgeOptions, RunCall):
    judge: Judges = option(
        ...,
        "The chat model that rules. Repeat for several. In Python also a function (prompt, first, "
        "second) -> 1, 2 or None.",
    )
    budget: int | None = option(
        None, "Spend at most this many calls to improve the ranking, and decide no row.", ge=1
    )
    top: int | None = option(
        None,
        "How many suspects to judge. Default: the queue, up to 100 and a tenth of the rows.",
        ge=1,
    )
    rule: Rule | None = option(None, "Judge this influence rule's candidates, not the queue.")
    guidelines: str | Path | None = option(None, "A text file with your labelling policy.")
    controls: int = option(
        50,
        "Without --budget: planted faults, and as many rows that are likely right, to test the "
        "judge.",
        ge=0,
    )
    accept: bool = option(False, "Make the rulings decisions even if the judge fails its test.")
    dtype: str = option("auto", "A local judge's precision: auto, float32, bfloat16 or float16.")
    seed: int = option(0, "Fixes the controls.", ge=0)

    @model_validator(mode="after")
    def _a_budget_chooses_its_own_rows(self) -> Self:
        if not self.judge:
            raise ValueError("name at least one --judge")
        if self.budget and (self.top or self.rule or self.accept):
            raise ValueError(
                "--budget chooses its own rows and decides none, so leave out --top, --rule and "
                "--accept"
            )
        return self


class ExportCall(PairOptions, SelectOptions, RunCall):
    out: Place = Field(kw_only=False, description="The file to write. Its suffix names the format.")
    format: Literal["same", "trl", "llamafactory", "openai"] = option(
        "same", "The input's own layout, or a trainer's."
    )
    overwrite: bool = option(False, "Replace a file that is not an earlier export.")
    max_error: float | None = option(
        None, "Keep as many rows as can be with at most this share wrong, such as 0.05.", ge=0, lt=1
    )
    drop_suspects: float | None = option(
        None, "Drop this share of the rows, the most suspect first, such as 0.1.", ge=0, lt=1
    )
    where: str | None = option(
        None,
        "Keep the rows that pass this pandas query, such as \"suspicion < 0.5 and source == 'a'\".",
    )
    drop_failing: Texts = option(
        (), "Drop the rows that fail this check, such as leak or near_duplicate. Repeat for more."
    )
    neutralize: Texts = option(
        (), "Drop the fewest rows that leave this shortcut winning as often as it loses."
    )
    annotate: bool = option(False, "Add prefmap's columns to each row, as prefmap_NAME.")

    @model_validator(mode="after")
    def _a_share_needs_a_rule(self) -> Self:
        if self.select is None and (self.keep is not None or self.balance is not None):
            raise ValueError("--keep and --balance go with --select, such as --select confident")
        if self.max_error is not None and any(
            (self.select, self.where, self.drop_suspects, self.neutralize)
        ):
            raise ValueError(
                "--max-error can't vouch for rows that another rule has picked. Export with that "
                "rule first, then audit and sample the result"
            )
        if self.annotate and self.format != "same":
            raise ValueError("--annotate keeps your own columns, so it goes with --format same")
        return self

    @property
    def bulk_rules(self) -> list[str]:
        """Those that are given, in the order in which they apply."""
        names = "drop_failing", "where", "drop_suspects", "select", "neutralize", "max_error"
        return [name for name in names if getattr(self, name) not in (None, (), [])]


class RescoreCall(CleanOptions, ScorerOptions, ModelOptions, RunCall):
    predictions: Any = Field(
        default=None,
        kw_only=False,
        description="Files with the columns row, and choice or scores, and maybe model. In Python "
        "also a data frame or a list of dicts.",
    )


class TrialCall(PairOptions, ShareOptions, ScorerOptions, ModelOptions, RunCall):
    model: str | None = option(
        None, "The model to train: a Hub id or a folder. Default: the run's."
    )
    seed: int = option(0, "Fixes the held-out prompts, and is the first of the seeds.", ge=0)
    method: Literal["head", "dpo", "simpo"] = option(
        "head", "What to train. head takes seconds; dpo and simpo need the train extra."
    )
    select: Texts = option(
        (),
        "A rule of export --select to test. Repeat for more. Default: the map's three regions, "
        "and confident after an audit.",
    )
    keep: float | None = option(None, "The share that a rule keeps. Default: a third.", gt=0, lt=1)
    held_out: float = option(0.2, "The share of prompts to test on.", gt=0, lt=1)
    limit: int | None = option(None, "Use only this many prompts, drawn at random.", ge=1)
    seeds: int | None = option(
        None, f"Repeats of each arm. Default: {HEAD_SEEDS} for head, else {LORA_SEEDS}.", ge=1
    )
    max_length: int = option(1024, "dpo and simpo leave out rows of more tokens than this.", ge=1)
    epochs: int = option(1, "Passes over an arm's pairs.", ge=1)
    batch_size: int = option(16, "Pairs in one step.", ge=1)
    learning_rate: float = option(5e-5, "At the first step. It falls linearly to 0.", gt=0)
    lora_rank: int = option(16, "The adapter's rank.", ge=1)
    beta: float | None = option(
        None, f"The loss's scale. Default: {BETA['dpo']} for dpo, {BETA['simpo']} for simpo.", gt=0
    )
    gamma: float = option(1.0, "SimPO's target margin.", ge=0)
    judge: str | None = option(None, "A chat model that compares the trained models' answers.")
    judge_prompts: int = option(100, "Held-out prompts to answer for the judge.", ge=2)
    questions: Texts = option((), "AlpacaEval's or MT-Bench's questions, to write answers to.")
    answer_tokens: int = option(512, "The most tokens in a generated answer.", ge=1)

    @field_validator("select")
    @classmethod
    def _known_rules(cls, rules: Texts) -> Texts:
        known = [rule for rule in get_args(Selection) if rule != "random"]
        if unknown := [rule for rule in rules if rule not in (*known, "random", "full")]:
            raise ValueError(f"there is no rule {unknown[0]!r}. Choose from {', '.join(known)}")
        return [rule for rule in rules if rule in known]  # The other two are always trained.

    @model_validator(mode="after")
    def _answers_need_a_policy(self) -> Self:
        if self.method == "head" and (self.judge is not None or self.questions):
            raise ValueError("--judge and --questions need answers, so give --method dpo or simpo")
        return self

    def rules(self, is_ranked: bool) -> list[str]:
        return list(self.select or (*REGIONS, *["confident"] * is_ranked))

    @property
    def seed_list(self) -> list[int]:
        count = self.seeds or (HEAD_SEEDS if self.method == "head" else LORA_SEEDS)
        return list(range(self.seed, self.seed + count))
