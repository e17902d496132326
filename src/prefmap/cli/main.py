"""The prefmap command."""

import sys
from typing import Annotated, Any

import typer
from pydantic_core import to_json

import prefmap
from prefmap.cli.flags import command
from prefmap.data.rows import plain
from prefmap.errors import PrefmapError
from prefmap.report.row import decision_sentence, decisions_sentence, row_text
from prefmap.store.decisions import Decision

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"prefmap {prefmap.__version__}")
        raise typer.Exit


@app.callback()
def _prefmap(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find wrong labels, select what is worth training on, and check a test set."""


AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Print every finding, with its evidence.")]


def _json(result: Any) -> None:
    typer.echo(to_json(result, inf_nan_mode="null", fallback=plain))


def _summary(run: prefmap.Run, as_json: AsJson = False, verbose: Verbose = False) -> None:
    _json(run.manifest) if as_json else typer.echo(run.summary(verbose))


def _sentences(result: Any, as_json: AsJson = False) -> None:
    _json(result) if as_json else typer.echo("\n".join(result.sentences))


def _row(shown: dict[str, Any], as_json: AsJson = False) -> None:
    _json(shown) if as_json else typer.echo(row_text(shown))


def _decisions(
    now: Decision | list[Decision | None] | None, row: str, as_json: AsJson = False
) -> None:
    if as_json:
        _json(now)
    elif isinstance(now, list):
        typer.echo(decisions_sentence(now))
    else:
        typer.echo(decision_sentence(int(row), now))


for made in (
    command(prefmap.audit, _summary),
    command(prefmap.check, _summary),
    command(prefmap.map, _summary),
    command(prefmap.influence, _summary),
    command(prefmap.compare, _sentences),
    command(prefmap.show, _row),
    command(prefmap.arbitrate, _sentences),
    command(prefmap.review, lambda _: None),
    command(prefmap.decide, _decisions),
    command(prefmap.sample, _sentences),
    command(prefmap.estimate, _sentences),
    command(prefmap.export, _sentences),
    command(prefmap.trial, _sentences),
    command(prefmap.rescore, _sentences),
):
    app.command()(made)


def main() -> None:
    try:
        app()
    except (PrefmapError, OSError) as error:  # Such as a full disk.
        typer.echo(f"Error: {error}", err=True)
        sys.exit(getattr(error, "exit_status", 1))
