"""The package as a programmer meets it: its modules, its signatures and a scorer of one's own."""

import ast
import inspect
import pkgutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest
import typer

import prefmap
from prefmap.cli.main import app
from prefmap.errors import InputError
from tests.builders import column
from tests.data.shapes import pair

MODULES = {own.name for own in pkgutil.walk_packages(prefmap.__path__, "prefmap.")}
COMMANDS = typer.main.get_command(app).commands


def imports(module):
    """Late imports, and those for type checking, too."""
    for node in ast.walk(ast.parse(Path(import_module(module).__file__).read_text())):
        if isinstance(node, ast.ImportFrom):
            named = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from {name if name in MODULES else node.module for name in named} & MODULES


def test_every_module_can_be_imported_by_its_path():
    for name in MODULES:
        scope = {}
        exec(f"import {name} as found, {name}; again = {name}", scope)
        assert scope["found"] is scope["again"] is sys.modules[name]


def test_no_modules_and_no_packages_import_each_other_in_a_circle():
    graph, packages = {name: set(imports(name)) for name in MODULES}, {}
    for name, needed in graph.items():
        own = name.split(".")[1]
        packages.setdefault(own, set()).update({other.split(".")[1] for other in needed} - {own})
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)
    order = list(TopologicalSorter(packages).static_order())
    assert order.index("report") < order.index("pipeline") < order.index("api")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_verb_has_each_of_its_flags_as_a_documented_parameter(name):
    verb = getattr(prefmap, name)
    parameters = inspect.signature(verb).parameters
    assert parameters.keys() == {own.name for own in COMMANDS[name].params} - {"as_json", "verbose"}
    for own in parameters.values():
        assert own.annotation is not own.empty and f"\n{own.name}\n    " in verb.__doc__
    assert ("run_path" in parameters) == hasattr(prefmap.Run, name)


def test_a_type_checker_sees_the_parameters(tmp_path):
    pytest.importorskip("mypy")
    lines = [
        "import prefmap",
        "run = prefmap.map('data.jsonl', out='run', scorer=lambda prompt, response: 1.0)",
        "print(run.export('out.jsonl', format='trl').kept + prefmap.export(run, 'out.csv').kept)",
        "prefmap.check('data.jsonl', 'run', limt=3)",
        "run.export('out.jsonl', keep='half')",
    ]
    (tmp_path / "use.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    said = subprocess.run(
        command, capture_output=True, text=True, cwd=Path(__file__).parents[1]
    ).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error" in line] == ["4", "5"]


def test_a_wrong_argument_is_named(tmp_path):
    with pytest.raises(InputError, match="--limt: no such option"):
        prefmap.check([pair()], tmp_path, limt=3)
    with pytest.raises(TypeError, match="out"):
        prefmap.check([pair()])


def test_a_scorer_may_be_a_function(tmp_path):
    def length(prompt, response):
        return None if response == "?" else len(prompt) + len(response)

    rows = [pair("Q", "Lima.", "No"), pair("Why", "Yes", "?")]
    run = prefmap.map(rows, tmp_path, scorer=length)
    assert column(run, "scores") == [[6, 3], [6, None]]
    assert run.manifest["settings"]["scorer"] == ["function:length"]
    prefmap.map(rows, tmp_path, scorer=[lambda *_: 1, "labels", lambda _, text: len(text)])
    assert run.manifest["map"]["scorer"] == "function:lambda + labels + function:lambda_3"
    with pytest.raises(InputError, match="gave 'high'"):
        prefmap.map(rows, tmp_path, scorer=lambda *_: "high")
    with pytest.raises(ZeroDivisionError, match="was scoring row 1"):
        prefmap.map(rows, tmp_path, scorer=lambda prompt, _: 1 / (prompt == "Q"))
