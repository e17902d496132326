"""From any supported input to records, with every row accounted for."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from prefmap import collector
from prefmap.data import context
from prefmap.data.columns import ColumnNames, opened
from prefmap.data.consensus import with_weighted_labels
from prefmap.data.layouts.detect import FAMILIES, Family, detect
from prefmap.data.layouts.layout import Layout
from prefmap.data.messages import as_turns
from prefmap.data.raters import RATERS, merge_raters
from prefmap.data.rows import BadRow, Fields, Row, is_missing
from prefmap.data.sources import Source, open_source
from prefmap.data.unread import is_note, tell_apart, unread_text
from prefmap.errors import InputError
from prefmap.progress import note
from prefmap.records import Kind, Labels, Record, Scale, response_text
from prefmap.settings import ReadOptions
from prefmap.store.files import input_copy
from prefmap.store.findings import READING, Input

REFERENCES = ("reference", "reference_answer")
ROWS_BEFORE_GIVING_UP = 10_000
ROWS_BETWEEN_NOTES = 100_000
SHARE_WITH_ONE_TOTAL = 0.9


class Reader:
    """A source and the layout found for it."""

    def __init__(
        self, source: Source, options: ReadOptions, families: Sequence[Family] = FAMILIES
    ) -> None:
        self.source, self.limit, self.consensus = source, options.limit, options.consensus
        self.names = ColumnNames(options.columns)
        self.layout = detect(source, self.names, options, families)
        self._texts = self.layout.texts.union(REFERENCES)
        self._read = self._texts | context.COLUMNS | self.layout.label_columns | {self.layout.label}

    def rows(self) -> Iterator[Row]:
        return islice(self.source.rows(), self.limit)

    def fields(self, row: Row) -> Fields:
        if isinstance(row.content, BadRow):
            raise row.content
        return self.names.fields(row.content, row.flat)

    def record(self, number: int, row: Row) -> Record:
        """Raises BadRow where the row can't be read."""
        fields = self.fields(row)
        prompt, responses, labels, ratings, strength, votes = self.layout.parse(fields)
        media = context.identity_of(context.media_of(fields, prompt))
        if not media and not any(turn.role != "system" and turn.text.strip() for turn in prompt):
            raise BadRow("it has no prompt")
        if any(turn.details and "parts" in turn.details for own in responses for turn in own):
            raise BadRow("a response holds an image or other media, and prefmap compares only text")
        assert isinstance(row.content, dict)
        columns = {**(ratings or {}), **self.names.others(row.content, self._texts, row.flat)}
        tools = context.identity_of(list(map(context.bare_function, context.tools_of(fields))))
        reference = _reference(fields)
        return Record(
            number, prompt, responses, labels, reference, columns, tools, media, "", votes, strength
        )

    def unread(self, row: Row, record: Record) -> dict[str, list[str]]:
        """By column, the row's text that is no part of its record."""
        assert isinstance(row.content, dict)
        others = (
            own for own in opened(row.content).items() if self.names[own[0]] not in self._read
        )
        return {
            name: texts for name, value in others if (texts := unread_text(name, value, record))
        }

    def rater(self, row: Row) -> str | None:
        fields = self.fields(row)
        return next(
            (str(fields[name]) for name in RATERS if not is_missing(fields.get(name))), None
        )

    def relabelled(self, row: Row, labels: Labels) -> Row:
        """The row in its own layout with new labels. Raises BadRow where it can't hold them."""
        changes = self.layout.relabel(self.fields(row), labels)
        assert isinstance(row.content, dict)
        return row._replace(content=self.names.changed(row.content, changes))


@dataclass(frozen=True)
class Dataset:
    source: Source
    layout: Layout
    records: list[Record]  # The rows that were not set aside, in order.
    set_aside: dict[int, str]
    merged: dict[int, int] = field(default_factory=dict)  # A further rater's row, and its pair's.
    unread_columns: list[str] = field(default_factory=list)

    @property
    def kind(self) -> Kind:
        return self.layout.kind

    @property
    def row_count(self) -> int:
        return len(self.records) + len(self.set_aside) + len(self.merged)

    def describe(self, options: ReadOptions) -> Input:
        """Data from memory is found again in a copy, which the run folder must then hold."""
        source, fingerprint = self.source, self.source.fingerprint()
        return Input(
            name=source.name,
            path=os.path.abspath(source.path) if source.path else None,  # noqa: PTH100
            files=list(map(os.path.abspath, source.files)) or [input_copy(fingerprint)],
            exports_left_out=[path.name for path in source.exports],
            sheet=source.sheet,
            fingerprint=fingerprint,
            options=options.stored(ReadOptions),
            layout=self.layout.name,
            label=self.layout.label,
            kind=self.kind,
            absolute_labels=self.absolute_labels,
            reading=READING,
            unread_columns=self.unread_columns,
            told_apart=sum(bool(record.variant) for record in self.records),
            with_media=sum(bool(record.media) for record in self.records),
            merged=len(self.merged),
            with_votes=sum(len(record.votes) > 1 for record in self.records),
            scale=Scale.of(self.records),
            reads_part=self.layout.reads_part,
        )

    @property
    def absolute_labels(self) -> bool:
        """Wins and ranks look like ratings, but give every prompt of one size the same total."""
        if not self.layout.absolute or self.kind != "ranked":
            return self.layout.absolute
        totals = Counter(
            (len(record.labels), round(sum(label or 0 for label in record.labels), 6))
            for record in self.records
        )
        usual = {size: count for (size, _), count in reversed(totals.most_common())}
        repeated = sum(count for count in usual.values() if count > 1)
        return repeated < SHARE_WITH_ONE_TOTAL * len(self.records)


def read(data: Any, options: ReadOptions = ReadOptions()) -> Dataset:  # noqa: B008 (frozen)
    """Read a path, a folder, a glob, a Hub id, a Dataset, a data frame or a list of dicts."""
    source = data if isinstance(data, Source) else open_source(data, options)
    return read_all(Reader(source, options))


@collector.paused()
def read_all(reader: Reader) -> Dataset:
    records, set_aside = list[Record](), dict[int, str]()
    unread, unread_columns = dict[int, str](), dict[str, None]()
    raters: dict[int, tuple[str, str]] = {}
    columns = {*reader.names.values(), *reader.names.paths}
    has_raters = reader.layout.kind == "pairs" and not columns.isdisjoint(RATERS)
    for number, row in enumerate(reader.rows()):
        try:
            records.append(record := reader.record(number, row))
        except BadRow as problem:
            set_aside[number] = f"{row.place}: {problem}"
        else:
            if texts := reader.unread(row, record):
                unread[number] = context.identity_of(texts)
                unread_columns |= dict.fromkeys(texts)
            if has_raters and not record.votes and (rater := reader.rater(row)) is not None:
                of_the_pair = {name: own for name, own in texts.items() if not is_note(name)}
                raters[number] = rater, context.identity_of(of_the_pair)
        if number == ROWS_BEFORE_GIVING_UP and not records:
            break
        if number and number % ROWS_BETWEEN_NOTES == 0:
            note(f"Read {number:,} rows")
    if len(set_aside) > len(records):
        first = "; ".join(islice(set_aside.values(), 3))
        raise InputError(
            f"{reader.source.name}: {len(set_aside):,} of {len(set_aside) + len(records):,} rows "
            f"can't be read as {reader.layout.name} ({first}). Mend them, or if that is the wrong "
            "layout, name the columns with --columns."
        )
    records, merged = merge_raters(records, raters)
    if reader.consensus == "weighted":
        records = with_weighted_labels(records)
    records = tell_apart(records, unread)
    return Dataset(reader.source, reader.layout, records, set_aside, merged, list(unread_columns))


def _reference(fields: Fields) -> str | None:
    value = next((fields[name] for name in REFERENCES if name in fields), None)
    if value is None:
        return None
    if isinstance(value, list) and value and isinstance(value[0], str):
        value = value[0]  # Several accepted answers.
    try:
        text = response_text(as_turns(value, "assistant"))
    except BadRow:
        return None  # A column of citations, say, which needn't cost the row.
    return text if text.strip() else None
