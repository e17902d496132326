"""What carries over from a run whose release read the same file into other records."""

import secrets
from dataclasses import replace

from prefmap.records import Record, transcript
from prefmap.store.decisions import Decision, Entry, Undo
from prefmap.store.folder import RunFolder


def reads_alike(earlier: RunFolder, fresh: RunFolder) -> bool:
    """Whether the earlier results were computed from the texts and labels that are read now."""

    def seen(run: RunFolder) -> list[tuple[object, ...]]:
        return [
            (r.row, transcript(r.prompt), r.texts, r.labels, bool(r.media)) for r in run.records
        ]

    return earlier.kind == fresh.kind and seen(earlier) == seen(fresh)


def carried_decisions(earlier: RunFolder, fresh: RunFolder) -> list[Entry]:
    """Entries that tie each decision to the row that it was made on, under that row's new key."""
    if not (standing := earlier.log.standing()):
        return []
    same_file = earlier.manifest.input.identity == fresh.manifest.input.identity
    first_with = {key: row for row, key in reversed(earlier.keys.items())}
    entries: list[Entry] = []
    for decision in (own for own in standing if own.key in first_with):
        row = (
            decision.row
            if earlier.keys.get(decision.row) == decision.key
            else first_with[decision.key]
        )
        (old,) = earlier.records_of([row])
        (new,) = fresh.records_of([row]) if row < len(fresh.table) else [None]
        if old and new and (same_file or _is_unedited(old, new)):
            tied = _tied(decision, old, new, row in earlier.copies, row in fresh.copies)
            if tied.key != decision.key or tied.only_copies:
                entries += [replace(tied, id=secrets.token_hex(8)), Undo(decision.id)]
    return entries


def _is_unedited(old: Record, new: Record) -> bool:
    return old.texts == new.texts and old.prompt[-1].text in transcript(new.prompt)


def _tied(decision: Decision, old: Record, new: Record, was_copy: bool, is_copy: bool) -> Decision:
    """Dropping one rater's row was never meant to drop the pair, so such a decision lapses."""
    dropped = (decision.by, decision.action) == ("person", "drop")
    turned = -1 if old.texts != new.texts == old.texts[::-1] else 1
    is_one_vote = len(new.votes) > 1 and (was_copy or old.labels[::turned] != new.labels)
    labels = decision.labels and decision.labels[::turned]
    only_copies = dropped and (is_copy or is_one_vote)
    return replace(decision, key=new.key, row=old.row, labels=labels, only_copies=only_copies)
