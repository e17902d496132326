"""Giving each new result in run.json its sentences."""

from prefmap.report.sentences import causes, data
from prefmap.report.sentences.budget import weight_sentences
from prefmap.report.sentences.datamap import map_sentences
from prefmap.report.sentences.estimate import estimate_sentences
from prefmap.report.sentences.export import selection_sentences
from prefmap.report.sentences.graph import influence_sentences, pilot_reason
from prefmap.report.sentences.judge import arbitration_sentences
from prefmap.report.sentences.selftest import description, self_test_sentences
from prefmap.report.sentences.trial import trial_sentences
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Manifest


def add_sentences(run: RunFolder) -> None:
    """A result keeps those that it has: an earlier release may not have stored every figure."""
    found = run.manifest
    if found.input.sentences is None:
        problems = run.table["set_aside"].drop_null()[: data.PROBLEMS_NAMED].to_pylist()
        found.input.sentences = data.input_sentences(found.input, found.counts, problems)
    for name, check in (found.checks or {}).items():
        check.sentence = check.sentence or data.check_sentence(name, check.count, found)
    if bias := found.length_bias:
        bias.sentence = data.length_sentence(bias)
    _add_causes(found)
    if found.map and found.map.sentences is None:
        found.map.sentences = map_sentences(found.map, run.kind)
    if (pilot := found.pilot) and pilot.sentences is None:
        pilot.reason = pilot_reason(pilot, found.results["pilot"].settings["max_hours"])
        pilot.sentences = [f"{pilot.reason}."] * pilot.go_on
    if found.influence and found.influence.sentences is None:
        found.influence.sentences = influence_sentences(found.influence)
    for name, signal in [*(found.signals or {}).items(), *(pilot.signals.items() if pilot else ())]:
        signal.description = description(name)
    if found.self_test and found.self_test.sentences is None:
        found.self_test.sentences = self_test_sentences(
            found.self_test, found.signals or {}, found.counts.audited
        )
    if found.arbitration and found.arbitration.sentences is None:
        found.arbitration.sentences = arbitration_sentences(found.arbitration)
    if found.judge_weights:
        found.judge_weights.sentences = weight_sentences(found.judge_weights)
    if found.estimate:
        found.estimate.sentences = estimate_sentences(found.estimate, run.kind)
    for rule, selection in (found.selections or {}).items():
        selection.sentences = selection.sentences or selection_sentences(rule, selection, found.map)
    for trial in (found.trials or {}).values():
        trial.sentences = trial.sentences or trial_sentences(trial)


def _add_causes(found: Manifest) -> None:
    names = causes.Names()
    for shortcut in found.shortcuts or ():
        shortcut.sentence = causes.shortcut_in_full(shortcut, names)
    if found.surface:
        found.surface.sentences = causes.surface_sentences(found.surface, found.shortcuts or ())
    for own in found.slices or ():
        own.sentence = causes.slice_sentence(own) if own.worse else None
    if found.raters:
        found.raters.sentences = causes.raters_sentences(
            found.raters, names, found.input.is_weighted
        )
