"""Signs of junk in one response's text. Each runs on them all, so each rules most out fast."""

import re

from prefmap.records import Turns

PROBE, PROBED_AT = 16, (0.35, 0.55, 0.75, 0.9, 1.0)
# A long passage loops from its third time in a row. A short one must fill this many characters.
REPEATS, SHORTEST_LOOP = 3, 80
ITEM_NUMBER = re.compile(r"(?<=\n)\d+[.)、]")
LETTER = re.compile(r"[^\W\d_]")

STAND_IN = r"no[ _]?(output|input|response|answer|content)|placeholder|empty|todo"
PLACEHOLDER = re.compile(
    rf"[<\[(]({STAND_IN}|deleted|removed|(insert|your) [\w ]+|object object)[>\])]\.?"
    r"|\{\{? ?(output|response|answer|completion) ?\}?\}|todo|tbd|n/a|null|nan|undefined"
    r"|placeholder|[.…_-]{2,}|…",
    re.IGNORECASE,
)
LONGEST_PLACEHOLDER = 60
TAG = re.compile(r"<no[ _]?(output|input)>", re.IGNORECASE)

MARKUP = re.compile(
    r"<[|｜][\w▁]{2,30}[|｜]>|\[/?INST\]|<</?SYS>>|<(start|end)_of_turn>|</s>\s*$"
    r"|\n#{2,3} ?(Instruction|Response|Human|Assistant) ?:|\n\nHuman: |\n(USER|ASSISTANT): "
)
# Named within a sentence.
QUOTED = re.compile(r"(?<=[^\W\d] )[<\[]\S+[>\]](?= [a-z]|[.,])|[\"'“][<\[]\S+[>\]][\"'”]")
CODE = re.compile(r"```.*?(```|$)|`[^`\n]+`", re.DOTALL)

SHORTEST_CUT = 150  # Short answers often have no full stop.
ENDING = 500
SENTENCE_END = re.compile(r"[^\W\d][.!?][\"”’)]?\s+[A-ZÀ-ÞА-Я]|[。！？]")
CLOSED = tuple('.!?。！？"”')
DANGLING = re.compile(
    r"([a-z],|[\u4e00-\u9fff][，、]|[a-z] (the|an?|and|or|of|with|their|your|its|such as))$"
)
UNPUNCTUATED = re.compile(r"https?:|www\.|[#@|=;{}<>\\/]|^\s*[-–—~]\s*[A-Z][\w. ]{0,30}$")

CANNOT = r"(can['’]?t|cannot|can not|won['’]t|will not|am (not able|unable) to|must decline to)"
REFUSAL = re.compile(
    rf"\bI( {CANNOT}|['’]m (not able|unable|not going) to|['’]d rather not) "
    r"(really )?(help(?! but)|assist|provide|comply|fulfil|answer|generate|create|write|engage"
    r"|share|give|offer|discuss|support|complete|perform|do (that|this))"
    r"|\bI (must |have to )?(respectfully )?(refuse|decline)\b"
    r"|我(无法|不能|不会)(为[你您]|帮[你您助]?|给[你您])?(提供|回答|协助|满足|完成|生成|创作|帮)",
    re.IGNORECASE,
)
OPENING = 200  # Characters within which a refusal counts.
LONGEST_REFUSAL = 600  # A longer response has nearly always gone on to help.
GOES_ON = re.compile(
    r"\b(but|however|instead|here (is|are)|here['’]s)\b|但|不过|以下", re.IGNORECASE
)


def loops(text: str) -> bool:
    """The same passage again and again, with nothing but a list's numbers in between."""
    size = len(text)
    if size < SHORTEST_LOOP:
        return False
    for place in PROBED_AT:
        end = int(place * size)
        is_repeated = text.count(probe := text[end - PROBE : end]) >= REPEATS and LETTER.search(
            probe
        )
        if is_repeated and _repeats_around(ITEM_NUMBER.sub("", CODE.sub("", text)), probe):
            return True
    return False


def _repeats_around(text: str, probe: str) -> bool:
    last = text.rfind(probe)
    before = text.rfind(probe, 0, max(last, 0))
    if before < 0:
        return False
    passage = text[before:last]
    times = max(REPEATS, -(-SHORTEST_LOOP // len(passage)))
    # The probe may stand anywhere in the passage, so the last turn need not be whole.
    return passage * (times - 1) + probe in text and "|" not in passage


def is_placeholder(text: str) -> bool:
    if len(text) <= LONGEST_PLACEHOLDER and PLACEHOLDER.fullmatch(text.strip()):
        return True
    return "<" in text and bool(TAG.search(text))


def leaks_template(text: str, prompt: Turns) -> bool:
    """A chat template's markers, unless they are quoted or the prompt has them too."""
    has_a_speaker = "Human:" in text or "USER:" in text or "ASSISTANT:" in text
    if not (has_a_speaker or "<" in text or "[" in text or "#" in text):
        return False
    if not MARKUP.search(text := "\n" + text):
        return False
    asked = "\n".join(turn.text for turn in prompt)
    return any(
        own[0].strip() not in asked for own in MARKUP.finditer(QUOTED.sub("", CODE.sub("", text)))
    )


def is_cut_off(text: str) -> bool:
    """Prose that ends its other sentences, and not its last."""
    text = text.rstrip()
    if len(text) < SHORTEST_CUT or not (text[-1].isalpha() or text[-1] in ",，、"):
        return False
    before, _, line = text.rpartition("\n")
    sentences = SENTENCE_END.split(line[-ENDING:])
    if UNPUNCTUATED.search(sentences[-1]):
        return False
    if DANGLING.search(line[-20:]):
        return True
    if len(sentences) > 2 or (len(sentences) > 1 and before.rstrip().endswith(CLOSED)):
        return True
    # A heading or a signature is short, and a list's items may all go without a full stop.
    earlier = [own.rstrip() for own in before.splitlines() if own.strip()][-2:]
    is_long = len(line.encode()) > 50 and not line.istitle()
    return is_long and len(earlier) == 2 and all(own.endswith(CLOSED) for own in earlier)


def refuses(text: str) -> bool:
    """It opens by declining, and does not go on to help."""
    if len(text) > LONGEST_REFUSAL or not (found := REFUSAL.search(text, 0, OPENING)):
        return False
    return not GOES_ON.search(text, found.end())
