"""The report as one HTML text, with its styles, script and data inside."""

import base64
import hashlib
from collections.abc import Mapping

import numpy as np

from prefmap.report import charts
from prefmap.report.listing import EXTREMES, on_map
from prefmap.report.long_summary import queue_sentences, sentences_of, trust_sentences
from prefmap.report.payload import payload
from prefmap.report.sentences import causes
from prefmap.report.sentences.causes import Names
from prefmap.report.sentences.measures import caveats
from prefmap.report.sentences.selftest import FAULT_NAMES
from prefmap.report.steps import not_run
from prefmap.report.summary import answers
from prefmap.report.templates import ASSETS, render
from prefmap.store.decisions import Decision
from prefmap.store.folder import RunFolder

# They run as one module, and only the last does anything as it loads.
SCRIPTS = "dom data colours map gestures table address diff graph row evidence team review main"
SET_ASIDE_SHOWN = 5


def page(run: RunFolder, decisions: Mapping[int, Decision] | None = None) -> str:
    """A file is for sending on, so it names nothing from a column that --by did not let in.

    With no `decisions` the page is for the review's server, which it asks for those and for text.
    """
    files = (ASSETS / "script" / f"{name}.js" for name in SCRIPTS.split())
    script = "\n".join(file.read_text(encoding="utf-8") for file in files)
    found, served = run.manifest, decisions is None
    names = Names() if served else Names.for_sharing(found)
    broken = np.flatnonzero(run.has("set_aside"))[:SET_ASIDE_SHOWN]
    return render(
        "page.html",
        run=found.as_dict(),
        found=found,
        answers={answer.name: answer for answer in answers(run, names)},
        charts=charts,
        causes=causes,
        names=names,
        caveats=caveats(found),
        trust=[*queue_sentences(run), *sentences_of(found.estimate), *trust_sentences(found)],
        missing=not_run(run),
        set_aside=run.table.select(["row", "set_aside"]).take(broken).to_pylist(),
        mapped=on_map(run).any(),
        extremes=EXTREMES,
        fault_names=FAULT_NAMES,
        data=payload(run, names, decisions),
        script=script,
        policy=policy_for(script, served),
    )


def policy_for(script: str, served: bool) -> str:
    """Has the browser itself refuse any other script and any other request."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'"
    return policy + "; img-src data:" + ("; connect-src 'self'" if served else "")
