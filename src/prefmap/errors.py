"""Failures that a user can act on. The command prints their message with no traceback."""

LESS_MEMORY = (
    "Free some, or take smaller models with --preset gpu-8gb, gpu-4gb or cpu, or with --model and "
    "--scorer. What was computed is in the run's cache."
)


class PrefmapError(Exception):
    """The work could not be finished. The message says why and what to do."""

    exit_status = 1


class InputError(PrefmapError, ValueError):
    """A file, an option or a run folder is not what prefmap needs."""

    exit_status = 2


class NeedsVerb(InputError):
    """A run lacks something that `verb` makes. The command that does so is added to the message."""

    def __init__(self, problem: str, verb: str = "audit") -> None:
        super().__init__(problem)
        self.verb = verb


class DamagedFile(InputError):
    """One of a run's own tables can't be read."""


class LimitPassed(PrefmapError):
    """The data went over a limit of --fail-on. The run was saved, and `result` is the verb's."""

    exit_status = 3

    def __init__(self, lines: list[str], result: object = None) -> None:
        super().__init__("\n".join(lines))
        self.lines, self.result = lines, result


class ModelError(PrefmapError):
    """A model, a server or a cluster could not be loaded or did not answer."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
