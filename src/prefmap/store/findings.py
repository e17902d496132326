"""What each stage finds, as run.json holds it. Stages fill in the figures, and report/ the words.

A field has a default where a run of format 1 lacks it.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from prefmap.records import Kind, Scale
from prefmap.settings import Mode

READING = 2  # Raised whenever the same file may give other records than it did.
ENGLISH = "English"
NEARLY_ALL = 0.95  # With less of the rows in English, other models are needed.
SIMILAR = 0.6  # The cosine from which two prompts are about the same thing.

Fault = Literal["flipped", "moved", "swapped", "cut"]
# What a test on planted faults showed: that it works, that it hardly does, or neither.
Showing = Literal["works", "near chance", "can't tell"]
# Which rows a graph takes.
Eligible = Literal["comparisons", "top rated", "responses"]


class Figures(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)


class Findings(Figures):
    sentences: list[str] | None = None


class Input(Findings):
    name: str
    path: str | None = None  # The file, folder or glob that was named, made absolute.
    files: list[str]  # A relative one is inside the run folder.
    exports_left_out: list[str] = []
    sheet: str | None
    fingerprint: str
    options: dict[str, Any]
    layout: str
    label: str | None
    kind: Kind
    absolute_labels: bool
    reading: int = 1
    unread_columns: list[str] = []
    told_apart: int = 0  # Rows that differ from another in those columns alone.
    with_media: int = 0
    merged: int = 0  # Rows that are a further rater's vote on an earlier row's pair.
    with_votes: int = 0
    reads_part: bool = False
    scale: Scale | None = None
    languages: dict[str, float] = {}  # The share of the rows in each, the largest first.

    @property
    def is_multilingual(self) -> bool:
        return bool(self.languages) and self.languages.get(ENGLISH, 0) < NEARLY_ALL

    @property
    def is_weighted(self) -> bool:
        return self.options.get("consensus") == "weighted"

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal wherever the same file is read with the same options."""
        return self.fingerprint, {n: v for n, v in self.options.items() if v}


class Counts(Figures):
    read: int
    audited: int
    set_aside: int


class Check(Figures):
    count: int
    sentence: str | None = None


class LengthBias(Figures):
    pairs: int
    longer_wins: float
    sentence: str | None = None


class Shortcut(Figures):
    name: str
    pairs: int  # In which only one response has the feature.
    wins: int  # How many of those it wins.
    rate: float  # Its share of wins once length is allowed for, with a 95% interval.
    low: float
    high: float
    z: float
    rows: list[int]  # A few that show it.
    sentence: str | None = None


class Surface(Findings):
    """How well surface features alone predict the labels."""

    pairs: int
    tried: int
    accuracy: float | None = None
    by_length: float | None = None
    model_columns: list[str] = []  # Those that name each response's model.


class Share(Figures):
    count: int
    of: int
    rate: float
    low: float
    high: float
    rest: float | None = None  # The rate in all other rows.


class Slice(Figures):
    column: str
    value: str | None
    rows: int
    faults: Share
    disagreement: Share | None = None  # Rows in the review queue, of those that are ranked.
    errors: Share | None = None  # Wrong labels, of the sample's answers.
    shortcuts: dict[str, Share] = {}  # Wins, of the pairs where only one side has the feature.
    worse: bool = False
    worse_in: list[str] = []
    sentence: str | None = None


class Topics(Figures):
    rows: dict[str, int]  # By each topic's name.


class Rater(Figures):
    name: str
    votes: int
    reliability: float  # The chance that a vote for one side is right, as fitted to all the votes.
    agreement: Share | None  # With the other raters' votes on the same pairs.
    first: Share | None  # Votes for the response shown first.
    longer: Share | None
    marks: list[str] = []  # Where it differs from the others beyond chance.


class Raters(Findings):
    pairs: int
    count: int
    agreement: float  # Between two votes on a pair.
    alpha: float | None  # Krippendorff's: 0 is chance, and 1 is full agreement.
    changed: int  # Pairs on which the weighted consensus is not the majority.
    raters: list[Rater]  # The most reliable first.


class Borders(Figures):
    variability: float
    quality: float


class ScorerFigures(Figures):
    label_agreement: float | None
    length_correlation: float | None


class ScorerPair(Figures):
    scorers: tuple[str, str]
    correlation: float | None


class Map(Findings):
    scorer: str
    regions: dict[str, int]
    borders: Borders | None
    scorers: dict[str, ScorerFigures]
    between_scorers: list[ScorerPair]
    best_rows: list[int]
    worst_rows: list[int]
    points: int = 0
    tied: int = 0  # Points that stand on a border, and went to either side of it by row number.
    unscored: int = 0
    shortened: int = 0
    level: Literal["own ratings", "shipped"] | None = None  # What gave the head its quality axis.
    no_level: int = 0  # Rows with no quality, since the shipped level is only for English.


class Influence(Findings):
    mode: Mode
    k: int
    edges: int
    too_long: int
    candidates: dict[str, int]
    opening_ids: list[int]
    to_user_ids: list[int]
    nodes: int = 0
    nodes_too_long: int = 0
    window: int | None = None  # The most tokens in a probe: the model's limit, or the memory's.
    long_rows: list[int] = []  # Those that made a probe too long.
    outside: int = 0
    eligible: Eligible | None = None


class Interval(Figures):
    """An AUROC on planted faults, with its 95% interval."""

    auroc: float | None
    low: float | None
    high: float | None
    like_length: float | None


class Signal(Interval):
    used: bool
    fault: Fault
    showing: Showing | None = None
    speaks_against: int | None = None  # Rows of the data as it is.
    description: str | None = None


class Pilot(Findings):
    outcome: Literal["small", "passed", "too few rows", "no signal", "too long", "too costly"]
    reason: str | None = None
    rows: int = 0
    signals: dict[str, Signal] = {}
    graph_seconds: float | None = None

    @property
    def go_on(self) -> bool:
        return self.outcome in ("small", "passed")


class Curve(Figures):
    reviewed: list[float]
    caught: list[float]
    caught_by_length: list[float]


class FaultTest(Interval):
    length_auroc: float | None
    planted: int
    curve: Curve
    beyond_length: Showing | None = None


class Position(Figures):
    pairs: int
    first_wins: float
    head_prefers_first: float


class SelfTest(Findings):
    faults: dict[Fault, FaultTest]
    planted: list[Fault] = []
    position: Position | None = None  # Where suspicion allows for a taste for one side.


class Tally(Figures):
    wrong: int  # How many the judge ruled wrong.
    of: int

    @property
    def rate(self) -> float:
        return self.wrong / self.of


class Alarms(Tally):
    upheld: int  # By a person.


class Missed(Figures):
    estimate: int
    low: int
    high: int


class Arbitration(Findings):
    judges: list[str]
    verdicts: dict[str, int]
    faults: dict[str, int]
    candidates: Tally
    planted: Tally
    unflagged: Alarms
    precision_low: float | None
    passed: bool
    applied: bool
    false_alarms_high: float | None = None
    # On a person's blind answers: of the labels that are wrong, and of those that are right.
    sample_hits: Tally | None = None
    sample_alarms: Tally | None = None
    missed: Missed | None = None  # Only format 1 has it.
    rows: list[int] = []  # The candidates.
    showing: Showing | None = None
    doubts: dict[str, int] = {}
    partners_wrong: int = 0
    no_reply: str | None = None


class JudgeWeight(Figures):
    calls: int
    no_vote: int
    rows: int
    tested: int  # Calls whose answer is known, or nearly.
    accuracy: float | None  # On those, with the test's parts counting alike.
    showing: Showing
    used: bool
    answers: int  # A person's blind answers on rows that it was asked about.
    answers_matched: int


class JudgeWeights(Findings):
    judges: dict[str, JudgeWeight]


class Sample(Figures):
    drawn: int


class Estimate(Findings):
    rate: float
    low: float
    high: float
    answered: int
    wrong: int
    ties: int
    labels: int  # Those that the sample was drawn from.
    gain: float  # How many plain answers each is worth, with the ranking and any judge.


class Funnel(Figures):
    rows: int
    candidates: int
    confirmed: int
    review_saved: float


class Drift(Figures):
    measure: str
    full: float
    selected: float


class Selection(Findings):
    rows: int
    drift: list[Drift]
    among: int = 0
    settings: dict[str, Any] = {}


class LeftOut(Figures):
    count: int
    rows: list[int]  # The first few.


class Trial(Findings):
    """One method's trial. docs/trial.md describes `held_out` and `arms`."""

    method: str
    settings: dict[str, Any]
    model: dict[str, str]
    held_out: dict[str, Any]
    arms: list[dict[str, Any]]
    scorer: str | None = None
    left_out: dict[str, LeftOut] = {}  # By a reason of the change log, or of the trial's own.
    longest: int | None = None  # The most tokens that a row could have.


class Lapsed(Figures):
    """A decision whose row is no longer in the data as it was."""

    row: int  # Where the row stood at the time.
    action: str
    by: str
    who: str
    id: str
