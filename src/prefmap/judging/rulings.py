"""Putting records before a judge, in both orders, and reading what it says."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from prefmap.judging.comparing import FunctionJudge, Judge, Shown, against_labels
from prefmap.judging.verdicts import FaultKind, Verdict, in_both_orders, majority, unsure
from prefmap.models.chat.questions import conversation, question
from prefmap.models.chat.replies import Reply
from prefmap.records import Kind, Record, Turns

TOKENS_PER_RULING = 256
ORDERS = (False, True)  # As it stands, and turned round.
PREFERENCE = (
    "says which of two responses is better. It is wrong if the other response is clearly better, "
    "or if neither is fit to be preferred.",
    "for a wrong label the number of the better response, or null if neither is fit to be "
    "preferred; else null",
)
# For each kind of data: what a label claims, and what a correction is.
LABELS: dict[Kind, tuple[str, str]] = {
    "pairs": PREFERENCE,
    "ranked": PREFERENCE,
    "rated": (
        "rates the response from {lowest:g} (worst) to {highest:g} (best). It is wrong if the "
        "response clearly deserves a rating far from it.",
        "for a wrong label the rating that the response deserves; else null",
    ),
    "instructions": (
        "says that the response is fit to train on. It is wrong if the response is clearly "
        "incorrect, unsafe, unfinished or an answer to something else.",
        "null",
    ),
}


@dataclass(frozen=True)
class Case:
    record: Record
    partner: Record | None = None


class _Strict(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"additionalProperties": False}, allow_inf_nan=False
    )


class Ruling(_Strict):
    reason: str  # First, so that the model reasons before it rules.
    label_is: Literal["right", "wrong"]
    fault: FaultKind | None
    correction: float | None


class Alone(_Strict):
    first: Ruling


class Beside(Alone):
    second: Ruling
    related: bool


@dataclass(frozen=True)
class Judging:
    kind: Kind
    scale: Sequence[float]  # The labels that occur in the data, rising.
    guidelines: str | None = None

    def verdicts(self, cases: Sequence[Case], judges: Sequence[Judge]) -> list[Verdict]:
        """The judges' joint verdict on each case."""
        by_judge = [self._ask(cases, judge) for judge in judges]
        return [majority(votes) for votes in zip(*by_judge, strict=True)]

    def against_labels(self, judge: Judge, shown: Sequence[Shown]) -> list[bool | None]:
        """One call each, with the label shown."""
        assert not isinstance(judge, FunctionJudge)
        cases = [(Case(record), turned) for record, turned in shown]
        questions = [self._question(*own) for own in cases]
        replies = judge.write(questions, TOKENS_PER_RULING, Alone.model_json_schema())
        said = (self._read(reply, Alone, *own) for reply, own in zip(replies, cases, strict=True))
        return [None if verdict.doubt else verdict.wrong for verdict in said]

    def _ask(self, cases: Sequence[Case], judge: Judge) -> list[Verdict]:
        if isinstance(judge, FunctionJudge):
            return _by_comparing(cases, judge)
        verdicts = {}
        for form, shown in ((Beside, 2), (Alone, 1)):
            some = {at: c for at, c in enumerate(cases) if (c.partner is None) == (form is Alone)}
            questions = [self._question(c, turned) for c in some.values() for turned in ORDERS]
            replies = iter(
                judge.write(
                    questions,
                    TOKENS_PER_RULING * shown,
                    form.model_json_schema(),
                    partial(_is_ruling, form),
                )
            )
            for at, case in some.items():
                one, other = (self._read(next(replies), form, case, turned) for turned in ORDERS)
                verdicts[at] = in_both_orders(one, other, case.record.labels)
        return [verdicts[at] for at in range(len(cases))]

    def _question(self, case: Case, turned: bool) -> Turns:
        """Turned, the records, their responses and the possible rulings all change places."""
        step = -1 if turned else 1
        records = [case.record, case.partner][::step] if case.partner else [case.record]
        shown = {
            place: self._show(record, turned)
            for place, record in zip(("first", "second"), records, strict=False)
        }
        claim, correction = LABELS[self.kind]
        if self.kind == "rated":
            claim = claim.format(lowest=self.scale[0], highest=self.scale[-1])
        task = (
            f"You are checking the labels of a data set. A record's label {claim} Most labels are "
            "right. A close call or a matter of taste is not an error."
        )
        if case.partner:
            task += " Two records follow. Compare them, but judge each label on its own merits."
        if self.guidelines:
            task += f"\n\nThe labels should follow this policy:\n\n{self.guidelines.strip()}"
        fields = [f'"{place}": RULING' for place in shown]
        if case.partner:
            fields.append('"related": true if the two records are about the same thing, else false')
        rulings = " or ".join(('"right"', '"wrong"')[::step])
        request = (
            f"Reply with one JSON object and nothing else: {{{', '.join(fields)}}}\n"
            "A RULING is an object with these keys:\n"
            '"reason": one or two sentences\n'
            f'"label_is": {rulings}\n'
            f'"fault": for a wrong label one of {json.dumps(get_args(FaultKind))}; else null\n'
            f'"correction": {correction}'
        )
        return question(task, shown, request)

    def _show(self, record: Record, turned: bool) -> dict[str, Any]:
        shown: dict[str, Any] = {"conversation": conversation(record.prompt)}
        if record.reference:
            shown["reference_answer"] = record.reference
        texts = record.texts
        if self.kind != "instructions" and (ends := record.best_and_worst):
            first, second = reversed(ends) if turned else ends
            label = f"response {2 if turned else 1} is better"
            return shown | {"response_1": texts[first], "response_2": texts[second], "label": label}
        label = f"{record.labels[0]:g}" if self.kind == "rated" else "fit to train on"
        return shown | {"response": texts[0] if len(texts) == 1 else texts, "label": label}

    def _read(self, reply: Reply, form: type[Alone], case: Case, turned: bool) -> Verdict:
        if reply.failure:
            return unsure("no reply", reply.failure)
        if (said := _parsed(form, reply)) is None:
            return unsure("invalid reply", " ".join(reply.text[:200].split()))
        own, partner, related = said.first, None, None
        if isinstance(said, Beside):
            own, partner = (said.second, said.first) if turned else (said.first, said.second)
            related = said.related
        partner_wrong = partner is not None and partner.label_is == "wrong"
        if own.label_is == "right":
            reason = (
                f"Of its partner: {partner.reason}" if partner and partner_wrong else own.reason
            )
            return Verdict(False, reason, partner_wrong=partner_wrong, related=related)
        labels = self._corrected(case.record, own.correction, turned)
        if labels == case.record.labels:
            return unsure("invalid reply", "it called the label wrong, and gave no other valid one")
        return Verdict(True, own.reason, own.fault or "other", labels, partner_wrong, related)

    def _corrected(
        self, record: Record, correction: float | None, turned: bool
    ) -> tuple[float | None, ...] | None:
        """The corrected labels, None for no correction, or the same labels for an invalid one."""
        if correction is None or self.kind == "instructions":
            return None
        if self.kind != "rated":
            return record.flipped().labels if correction == (1 if turned else 2) else record.labels
        if not self.scale[0] <= correction <= self.scale[-1]:
            return record.labels
        return (min(self.scale, key=lambda rating: abs(rating - correction)),)


def _parsed(form: type[Alone], reply: Reply) -> Alone | None:
    """Models like to put a sentence or a code fence around their JSON."""
    try:
        return form.model_validate_json(
            reply.text[reply.text.find("{") : reply.text.rfind("}") + 1]
        )
    except ValidationError:
        return None


def _is_ruling(form: type[Alone], reply: Reply) -> bool:
    return _parsed(form, reply) is not None


def _by_comparing(cases: Sequence[Case], judge: FunctionJudge) -> list[Verdict]:
    def verdict(record: Record, against: bool | None) -> Verdict:
        if against is None:
            return unsure("no choice")
        if against:
            reason = "The judge prefers the response that is labelled worse."
            return Verdict(True, reason, "other", record.flipped().labels)
        return Verdict(False, "The judge prefers the response that is labelled better.")

    shown = [(case.record, turned) for case in cases for turned in ORDERS]
    said = against_labels(judge, shown, None)
    each = [verdict(record, own) for (record, _), own in zip(shown, said, strict=True)]
    return [
        in_both_orders(one, other, case.record.labels)
        for one, other, case in zip(each[0::2], each[1::2], cases, strict=True)
    ]
