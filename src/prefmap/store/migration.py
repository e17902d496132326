"""Reading a run.json that an earlier release wrote, or that has moved with its folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from prefmap.settings import (
    MAY_NAME_FILES,
    AuditOptions,
    CheckOptions,
    InfluenceOptions,
    MapOptions,
    Options,
)
from prefmap.store.manifest import FORMAT, Manifest
from prefmap.store.results import RESULTS

OPTIONS: dict[str, type[Options]] = {
    "checks": CheckOptions,
    "map": MapOptions,
    "pilot": AuditOptions,
    "influence": InfluenceOptions,
    "ranking": AuditOptions,
}


def current_manifest(stored: dict[str, Any], folder: Path) -> Manifest:
    here = Path(os.path.abspath(folder))  # noqa: PTH100 (Path.absolute keeps each "..")
    manifest = Manifest.model_validate(
        _from_format_1(stored, here) if stored["format"] == 1 else stored
    )
    if manifest.location != str(here):
        _follow_the_folder(manifest, here)
    return manifest


def _follow_the_folder(manifest: Manifest, here: Path) -> None:
    """A project that was copied or moved whole has its own files, where they were from the run."""

    def moved(path: str, only_if_there: bool = True) -> str:
        beside = os.path.normpath(here / os.path.relpath(path, manifest.location))
        return beside if not only_if_there or Path(beside).exists() else path

    given = manifest.input
    files = [moved(file) if Path(file).is_absolute() else file for file in given.files]
    if given.path and files != given.files:
        given.path = moved(given.path, only_if_there=False)  # It may be a glob.
    given.files = files
    for origin in manifest.results.values():
        origin.paths = {name: moved(path) for name, path in origin.paths.items()}
    manifest.location = str(here)


def _from_format_1(stored: dict[str, Any], here: Path) -> dict[str, Any]:
    """Format 1 has one set of settings and models for the whole run, and paths as typed."""
    given, settings = stored["input"], stored.get("settings", {})
    typed = given["name"].removesuffix(f" ({given['options'].get('split')})")
    files = [Path(file) for file in given["files"] if Path(file).is_absolute()]
    typed_in = _holder(typed, files[0].parents, files[0]) if files else None
    now_in = _holder(typed, here.parents) if not Path(typed).is_absolute() else None
    paths = {
        name: str(Path(typed_in or "", own))
        for name in MAY_NAME_FILES
        if (own := settings.get(name))
        and any(Path(folder or "", own).exists() for folder in (typed_in, now_in or typed_in))
    }
    arbiters = {role: own for role, own in stored["models"].items() if role.startswith("arbiter:")}
    others = {role: own for role, own in stored["models"].items() if role not in arbiters}

    results: dict[str, Any] = {}
    for name, result in RESULTS.items():
        if stored.get(result.keys[0]) or (name == "checks" and stored.get(name) is not None):
            fields = OPTIONS[name].model_fields if name in OPTIONS else {}
            results[name] = {
                "settings": {key: own for key, own in settings.items() if key in fields},
                "paths": {key: own for key, own in paths.items() if key in fields},
                "models": arbiters
                if name == "arbitration"
                else others
                if "model" in fields
                else {},
                "made_from": [need for need in result.needs if need in results],
            }
    return stored | {
        "format": FORMAT,
        "location": str(typed_in / here.relative_to(now_in) if typed_in and now_in else here),
        "input": given | {"path": str(Path(typed_in or "", typed)) if files else None},
        "results": results,
    }


def _holder(typed: str, folders: Iterable[Path], known: Path | None = None) -> Path | None:
    """The nearest of the folders from which the typed path leads to something.

    A `known` file and its folders count though they are gone, as they are after a move.
    """

    def leads_on(path: Path) -> bool:
        return path.exists() or bool(known and known.is_relative_to(os.path.normpath(path)))

    return next((folder for folder in folders if leads_on(folder / typed)), None)
