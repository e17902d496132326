"""Each measure in a line, and which of a run's evidence did not pass its test."""

from prefmap.store.manifest import Manifest

MAP_NUMBERS = "quality", "variability", "margin", "s_corr", "s_corr_centered"
INFLUENCE_NUMBERS = "base", "e", "delta", "uniqueness", "adv_e", "adv_delta", "z"
MEANINGS = {
    "suspicion": "How strongly the evidence is against the row, from 0 to 1. It ranks rows, and is "
    "not the chance of an error.",
    "p_wrong": "The chance that the label is wrong, fitted to the sample's answers.",
    "region": "Which third of the map the prompt is in.",
    "quality": "The mean score of the prompt's responses.",
    "variability": "How far apart those scores are, as their variance.",
    "margin": "The score of the best-labelled response, less that of the worst.",
    "s_corr": "How alike the labels and the scores are, as their cosine.",
    "s_corr_centered": "1 where the scores order the responses as the labels do, -1 the reverse.",
    "base": "The model's belief in the row, with no example.",
    "e": "How much similar rows, shown as examples, raise that belief.",
    "delta": "How much this row, as an example, raises the belief in similar rows.",
    "uniqueness": "1 where the row is no other row's near neighbour, and lower the more it is.",
    "adv_e": "Its e against its neighbours', in standard deviations.",
    "adv_delta": "Its delta against its neighbours', in standard deviations.",
    "z": "Its base and e together, in standard deviations from the usual.",
}
REGIONS = {
    "high_avg": "Close, and scored high",
    "low_avg": "Close, and scored low",
    "high_var": "Scores far apart",
}
FAILED, UNTESTED = "did not pass its test", "is untested"


def caveats(found: Manifest) -> dict[str, str]:
    """By the name of a column or a rule, what to say beside it."""
    signals = (found.pilot.signals if found.pilot else {}) | (found.signals or {})
    said = {}
    if found.arbitration and not found.arbitration.passed:
        said["verdict"] = FAILED if found.arbitration.planted.of else UNTESTED
    scorers = [signals[own] for own in (found.map.scorers if found.map else ()) if own in signals]
    if scorers and all(own.showing != "works" and not own.used for own in scorers):
        said |= dict.fromkeys(("scores", "margin", "s_corr", "s_corr_centered"), FAILED)
    if found.influence:
        rules = {f"{rule}_rule": f"{rule}_rule" for rule in found.influence.candidates}
        tested_as = {"base": "base", "e": "e", "delta": "delta", "z": "calibrated_rule"}
        tested_as |= {"adv_e": "pairs_rule", "adv_delta": "rated_rule"}
        for name, signal in (tested_as | rules).items():
            if not (signal in signals and signals[signal].used):
                said[name] = FAILED if signal in signals else UNTESTED
    return said
