"""What a person is asked about a row without seeing its label, and what the answer decides."""

from dataclasses import dataclass

from prefmap.data.rows import BadRow, as_number, as_text, quote
from prefmap.records import Kind, Labels, Record, Scale, bare, transcript
from prefmap.store.decisions import Action, Answer, Decision
from prefmap.store.folder import RunFolder

COLUMNS: dict[Kind, str] = {
    "pairs": "winner",
    "ranked": "winner",
    "rated": "rating",
    "instructions": "fit",
}
YES_OR_NO = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}
TIES = "tie", "draw", "equal", "same"
NEAR = 0.25  # Of the scale. A nearer rating is a matter of taste.


def has_label_to_judge(record: Record, kind: Kind) -> bool:
    if record.media:  # Neither a judge nor a sheet would show it.
        return False
    if kind == "rated":
        return record.labels[0] is not None
    return kind == "instructions" or record.best_and_worst is not None


def can_be_asked(record: Record, kind: Kind) -> bool:
    """Whether it has a label to judge, and responses that export would keep."""
    if not has_label_to_judge(record, kind):
        return False
    if kind in ("rated", "instructions"):
        return bool(record.texts[0].strip())
    texts = {bare(record.texts[at]) for at in record.best_and_worst or ()}
    return len(texts - {""}) == 2


def is_turned(record: Record) -> bool:
    """Whether the response that is labelled worse comes first. Like a coin, but repeatable."""
    return int(record.key[-1], 16) % 2 == 1


def two_responses(record: Record, turned: bool) -> tuple[str, str]:
    """Of several, the best and the worst."""
    best, worst = (record.texts[at] for at in record.best_and_worst or ())
    return (worst, best) if turned else (best, worst)


@dataclass(frozen=True)
class Questions:
    kind: Kind
    scale: Scale

    @classmethod
    def of(cls, run: RunFolder) -> "Questions":
        return cls(run.kind, run.scale or Scale(0, 1, is_whole=True))

    @property
    def column(self) -> str:
        return COLUMNS[self.kind]

    @property
    def allowed(self) -> str:
        if self.column == "winner":
            return "1, 2 or tie"
        if self.kind == "instructions":
            return "yes or no"
        return str(self.scale)

    def texts(self, record: Record, turned: bool | None = None) -> dict[str, str]:
        prompt = {"prompt": transcript(record.prompt)}
        if self.column != "winner":
            return prompt | {"response": "\n\n".join(record.texts)}
        first, second = two_responses(record, is_turned(record) if turned is None else turned)
        return prompt | {"response_1": first, "response_2": second}

    def decision(self, record: Record, said: object, turned: bool, who: str) -> Decision:
        """Raises BadRow for an answer that is not allowed."""
        word = as_text(said).strip().lower()
        found: tuple[Answer, Action, Labels | None] = "right", "keep", None
        if self.column == "winner" and word in TIES:
            found = "tie", "keep", None
        elif self.column == "winner":
            if (self._number(said, word, 1, 2, whole=True) == 1) == turned:
                found = "wrong", "flip", record.flipped().labels
        elif self.kind == "instructions":
            if not self._number(said, word, 0, 1, whole=True):
                found = "wrong", "drop", None
        else:
            lowest, highest, is_whole = self.scale
            rating = self._number(said, word, lowest, highest, is_whole)
            if abs(rating - (record.labels[0] or 0)) > NEAR * (highest - lowest):
                found = "wrong", "relabel", (rating,)
        answer, action, labels = found
        reason = "A blind answer in the random sample."
        return Decision(
            record.key, record.row, action, labels, "person", who, reason, False, answer
        )

    def _number(self, said: object, word: str, lowest: float, highest: float, whole: bool) -> float:
        is_yes_or_no = (lowest, highest) == (0, 1)
        try:
            number = YES_OR_NO.get(word) if word in YES_OR_NO else as_number(said)
        except BadRow:
            number = None
        if (
            number is None
            or (word in YES_OR_NO and not is_yes_or_no)
            or not lowest <= number <= highest
            or (whole and number % 1)
        ):
            raise BadRow(f"{self.column} is {quote(said)}. Write {self.allowed}, or leave it empty")
        return number
