"""The random sample in the browser: one row at a time, with no label, score or reason."""

from collections.abc import Mapping

from prefmap.data.rows import BadRow
from prefmap.errors import InputError
from prefmap.report.page import policy_for
from prefmap.report.sentences.estimate import estimate_sentences, task
from prefmap.report.templates import ASSETS, render
from prefmap.reviewing.team import Team
from prefmap.sampling.questions import Questions, is_turned
from prefmap.sampling.stage import Estimated, answers_of, drawn_rows

CHOICES = {"winner": ("1", "2", "tie"), "fit": ("yes", "no"), "rating": ()}
# An estimate that moved with every answer would give away each row's label.
ANSWERS_PER_UPDATE = 10
SECONDS_HELD = 300  # This page is heard from only when it answers.


class BlindReview:
    def __init__(self, team: Team) -> None:
        self._team, self._run = team, team.run
        self._questions = Questions.of(self._run)
        drawn = self._run.records_at(drawn_rows(self._run)).values()
        self._records = {own.row: own for own in sorted(drawn, key=lambda own: own.key)}
        self._script = (ASSETS / "script" / "blind.js").read_text(encoding="utf-8")

    def page(self, who: str, problem: str = "") -> str:
        answers = answers_of(self._run)
        waiting = [row for row in self._records if row not in answers]
        row = self._team.presence.take(f"sample {who}", who, waiting)
        counted = len(answers) - len(answers) % ANSWERS_PER_UPDATE * bool(waiting)
        found = Estimated.of(self._run, dict(list(answers.items())[:counted])) if counted else None
        return render(
            "blind.html",
            name=self._run.manifest.input.name,
            answered=len(answers),
            drawn=len(self._records),
            estimate=estimate_sentences(found.findings(), self._run.kind) if found else [],
            row=row,
            texts={} if row is None else self._questions.texts(self._records[row]),
            who=who,
            problem=problem,
            task=task(self._questions),
            choices=CHOICES[self._questions.column],
            scale=self._questions.scale,
            last=next((own.id for own in reversed(answers.values()) if own.who == who), None),
            script=self._script,
            policy=policy_for(self._script, served=False),
        )

    def take(self, form: Mapping[str, str], who: str) -> None:
        if "undo" in form:
            self._team.undo(who, form["undo"])
            return
        record = next(
            (own for row, own in self._records.items() if str(row) == form.get("row")), None
        )
        if record is None:
            raise InputError("That row is not in the sample.")
        try:
            found = self._questions.decision(record, form.get("answer"), is_turned(record), who)
        except BadRow as problem:
            raise InputError(f"Row {record.row}: {problem}.") from None
        for earlier in self._team.state().standing:  # A form sent twice is one answer.
            if earlier.answer and (earlier.key, earlier.who) == (found.key, who):
                self._team.undo(who, earlier.id)
        self._team.record(found)
