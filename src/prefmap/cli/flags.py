"""A command made from a verb, so that each argument and option is declared once."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from prefmap.calls import Place, Rows
from prefmap.errors import LimitPassed
from prefmap.settings import Judges, Scorers, Texts, flag

# What can be typed, of all that Python may pass.
TYPED: dict[Any, Any] = {
    Place: str,
    str | Path | None: str | None,
    Texts: list[str],
    Scorers: list[str],
    Judges: list[str],
    Rows: str,
}
METAVARS = {"run_path": "RUN", "other": "LATER_RUN"}
TYPED_BY_NAME: dict[str, Any] = {"data": str, "predictions": list[Path] | None}


def command(verb: Callable[..., Any], tell: Callable[..., None]) -> Callable[..., None]:
    """`tell` prints the verb's result. Any further parameter that it has is given to it alone."""
    fields: dict[str, FieldInfo] = vars(verb)["fields"]
    extra = list(inspect.signature(tell).parameters.values())[1:]
    parameters = [
        _parameter(own, fields[name], out_is_a_flag="data" in fields)
        for name, own in inspect.signature(verb).parameters.items()
    ]
    parameters += [own.replace(kind=own.KEYWORD_ONLY) for own in extra if own.name not in fields]

    def run(**given: Any) -> None:
        told = {own.name: given[own.name] for own in extra}
        try:
            tell(verb(**{name: given[name] for name in fields}), **told)
        except LimitPassed as passed:
            tell(passed.result, **told)
            typer.echo(passed, err=True)
            raise typer.Exit(passed.exit_status) from None

    run.__name__, run.__doc__ = verb.__name__, str(verb.__doc__).partition("\n")[0]
    run.__annotations__ = {own.name: own.annotation for own in parameters}
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run


def _parameter(own: inspect.Parameter, field: FieldInfo, out_is_a_flag: bool) -> inspect.Parameter:
    name, typed = own.name, TYPED_BY_NAME.get(own.name) or TYPED.get(own.annotation, own.annotation)
    typed = str | None if typed is Any else typed
    told = str(field.description).partition(" In Python")[0]
    if own.kind is own.KEYWORD_ONLY or (name == "out" and out_is_a_flag):
        spellings = [flag(name), *[f"-{name}"] * (len(name) == 1)]
        spec = typer.Option(*spellings, help=told, show_default=bool(field.default))
    else:
        spec = typer.Argument(help=told, metavar=METAVARS.get(name))
    return own.replace(kind=own.KEYWORD_ONLY, annotation=Annotated[typed, spec])
