"""The models that a verb may need, each found and loaded once, on first use."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from prefmap import progress
from prefmap.errors import InputError
from prefmap.models.presets import FAIL_THE_PILOT, PRESETS, Preset, fitting, for_other_languages
from prefmap.models.usage import Usage
from prefmap.settings import ClusterOptions, JudgeOptions, ModelOptions
from prefmap.store.cache import Cache

if TYPE_CHECKING:
    from prefmap.models.chat.replies import Chat
    from prefmap.models.language import LanguageModel
    from prefmap.models.remote.cluster import Cluster
    from prefmap.models.runtime import Runtime
    from prefmap.models.scorers.bertscore import BertScore
    from prefmap.models.scorers.embedder import Embedder
    from prefmap.models.scorers.encoder import Encoder
    from prefmap.models.scorers.reward import RewardModel
    from prefmap.models.source import Source


class Catalog:
    """torch is imported inside the methods, so that a verb that runs no model never loads it."""

    def __init__(
        self,
        options: ModelOptions,
        cache: Cache,
        cluster: "Cluster | None" = None,
        multilingual: bool = False,
    ) -> None:
        self._multilingual = multilingual
        self.options, self.cache, self.cluster, self.usage = options, cache, cluster, Usage()
        self.has_server = isinstance(options, ClusterOptions) and options.server is not None
        self._roles: dict[str, Any] = {}  # Each model that was asked for, or a served one's name.
        self._models: dict[tuple[Callable[..., Any], str], Any] = {}

    @classmethod
    @contextmanager
    def open(
        cls, options: ModelOptions, cache: Cache, multilingual: bool = False
    ) -> Iterator["Catalog"]:
        """A cluster is joined here, so that a bad address fails before any long stage."""
        with ExitStack() as joined:
            cluster = None
            if isinstance(options, ClusterOptions) and options.ray is not None:
                from prefmap.models.remote.cluster import join

                cluster = joined.enter_context(join(options.ray))
            models = cls(options, cache, cluster, multilingual)
            joined.callback(models.unload)
            yield models

    def unload(self) -> None:
        if "runtime" in vars(self):
            self.runtime.unload()

    @property
    def used(self) -> dict[str, dict[str, Any]]:
        return {
            role: {"name": own, "revision": None, "dtype": None}
            if isinstance(own, str)
            else own.source.describe() | {"ways": getattr(own, "ways", {})}
            for role, own in self._roles.items()
        }

    @cached_property
    def preset(self) -> Preset:
        name = self.options.preset or fitting(self._gpu_bytes)
        if self.options.preset is None and self._gpu_bytes is not None and name != "gpu":
            progress.note(
                f"The GPU has {self._gpu_bytes / 1e9:.1f} GB free, so this uses --preset {name}."
            )
        return for_other_languages(name) if self._multilingual else PRESETS[name]

    @property
    def extent(self) -> str:
        """How much of the influence graph an audit scores, unless it is told."""
        name = self.options.model or self.preset.model
        return "off" if name in FAIL_THE_PILOT else self.preset.influence

    @cached_property
    def _gpu_bytes(self) -> int | None:
        return int(self._hardware.free_gpu_bytes()) if self._hardware.has_gpu() else None

    @cached_property
    def runtime(self) -> "Runtime":
        with self.usage.loading():
            from prefmap.models.runtime import Runtime
        rough = self.options.dtype == "auto" and self._hardware.has_int8()
        budget = self.options.token_budget
        return Runtime(self.cache, self.usage, budget, self.cluster, self._gpu_bytes, rough)

    @cached_property
    def _hardware(self) -> Any:
        with self.usage.loading():
            from prefmap.models import hardware
        return self.cluster or hardware

    def _source(self, name: str) -> "Source":
        from prefmap.models.source import Source

        return Source.find(name, self._hardware.precision(self.options.dtype))

    def _model(self, kind: Callable[..., Any], name: str, role: str) -> Any:
        if (kind, name) not in self._models:
            with self.usage.loading():
                self._models[kind, name] = kind(self._source(name), self.runtime)
        self._roles[role] = self._models[kind, name]
        return self._models[kind, name]

    def language_model(self, name: str | None = None, role: str = "model") -> "LanguageModel":
        with self.usage.loading():
            from prefmap.models.language import LanguageModel
        return self._model(LanguageModel, name or self.options.model or self.preset.model, role)

    def embedder(self) -> "Embedder":
        with self.usage.loading():
            from prefmap.models.scorers.embedder import Embedder
        return self._model(Embedder, self.options.embedder or self.preset.embedder, "embedder")

    def encoder(self, name: str) -> "Encoder":
        with self.usage.loading():
            from prefmap.models.scorers.encoder import Encoder
        return self._model(Encoder, name, "encoder")

    def reward_model(self, name: str, role: str) -> "RewardModel":
        with self.usage.loading():
            from prefmap.models.scorers.reward import RewardModel
        return self._model(RewardModel, name, role)

    def bertscore(self, name: str) -> "BertScore":
        with self.usage.loading():
            from prefmap.models.scorers.bertscore import BertScore
        return self._model(BertScore, name or self.preset.bertscore, "bertscore")

    def probe_model(self) -> "LanguageModel":
        """The model that scores influence probes: on the user's server, if there is one."""
        if not self.has_server:
            return self.language_model()
        return self._model(self._served, self.options.model or self.preset.model, "model")

    @cached_property
    def _served(self) -> Callable[..., Any]:
        with self.usage.loading():
            from prefmap.models.remote.served import ServedModel
        assert isinstance(self.options, ClusterOptions)
        return partial(ServedModel, self.options)

    def chat(self, name: str, options: JudgeOptions, role: str = "judge") -> "Chat":
        """Data leaves this process only where the user gave --judge-url."""
        from prefmap.models.chat.local import LocalChat
        from prefmap.models.chat.served import ServedChat

        if not name.strip():
            raise InputError("The chat model needs a name: a Hub id, a folder or a served model's.")
        if options.judge_url is None:
            return LocalChat(name, self.language_model(name, role), self.cache, self.usage)
        self._roles[role] = name
        return ServedChat(name, options, self.cache, self.usage)
