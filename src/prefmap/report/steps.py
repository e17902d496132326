"""What to run next on a run, and what it still lacks."""

from dataclasses import dataclass

from prefmap.report import commands
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Manifest


@dataclass(frozen=True)
class Step:
    purpose: str
    command: str

    def __str__(self) -> str:
        return f"{self.purpose}: {self.command}"


def has_text(found: Manifest) -> bool:
    return found.input.with_media + found.input.merged < found.counts.audited


def is_a_quota(found: Manifest) -> bool:
    """Format 1 has no count of the rows that a signal speaks against."""
    return any(own.used and own.speaks_against is None for own in (found.signals or {}).values())


def next_steps(run: RunFolder) -> list[Step]:
    """The most pressing first."""
    found, steps = run.manifest, []
    if not found.self_test and has_text(found):
        steps.append(Step("Look for wrong labels", commands.command(run, "audit")))
    elif is_a_quota(found):
        steps.append(Step("Make the queue again, from the cache", commands.command(run, "audit")))
    suspects = run.has("reasons") if run.has("reasons").any() else run.has("candidates")
    if (suspects & ~run.has("decision")).any():
        steps.append(Step("Review the suspect rows", commands.on_run(run, "review")))
    return [*steps, Step("Write the cleaned data", commands.export(run, "clean"))]


def to_learn_the_rate(run: RunFolder) -> Step | None:
    if run.manifest.estimate or not has_text(run.manifest):
        return None
    if run.manifest.sample:
        return Step("Answer your sample, then count it", commands.on_run(run, "estimate", "SHEET"))
    return Step("To learn it, answer a random sample", commands.sample(run))


def not_run(run: RunFolder) -> list[Step]:
    """What the run lacks and can have now, each with the command that adds it."""
    found, compares = run.manifest, run.kind != "instructions"
    has_regions, is_ranked = bool(found.map and found.map.borders), run.has("suspicion").any()
    has_suspects = run.has("reasons").any() or run.has("candidates").any()
    steps: list[Step] = []
    if not has_text(found):
        return steps
    if compares and not found.map:
        steps.append(Step("No data map was made.", commands.command(run, "map")))
    if not found.self_test:
        steps.append(Step("No row is ranked.", commands.command(run, "audit")))
    if not found.influence:
        steps.append(Step("No influence graph was scored.", commands.command(run, "influence")))
    if has_suspects and not (found.arbitration or found.judge_weights):
        steps.append(
            Step("No judge has ruled.", commands.on_run(run, "arbitrate", "--judge", "MODEL"))
        )
    if (has_regions or is_ranked) and not found.selections:
        rule = "confident" if is_ranked else "high_avg"
        steps.append(
            Step("No selection was made.", commands.export(run, "selected", "--select", rule))
        )
    if has_regions and found.length_bias and not found.trials:
        steps.append(Step("No training trial was run.", commands.on_run(run, "trial")))
    return steps
