"""Where a model comes from, and a revision that changes whenever its files do."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefmap.errors import LESS_MEMORY, InputError, ModelError, first_line
from prefmap.records import digest

MODEL_FILES = {".safetensors", ".bin", ".json", ".jinja", ".model", ".txt"}


@dataclass(frozen=True)
class Source:
    name: str
    revision: str
    dtype: str
    is_folder: bool

    @classmethod
    def find(cls, name: str, dtype: str) -> "Source":
        if Path(name).expanduser().is_dir():
            folder = Path(name).expanduser().resolve()
            return cls(str(folder), _folder_revision(folder), dtype, is_folder=True)
        from huggingface_hub import hf_hub_download

        try:
            commit = Path(hf_hub_download(name, "config.json")).parent.name
        except (OSError, ValueError) as error:
            raise InputError(
                f"Can't load the model {name}: it is not a folder, and the Hugging Face Hub did "
                f"not give it ({first_line(error)}). Check the name, your network and HF_TOKEN."
            ) from None
        return cls(name, commit, dtype, is_folder=False)

    @property
    def identity(self) -> str:
        return f"{self.revision}/{self.dtype}"

    @property
    def pinned(self) -> dict[str, Any]:
        """Arguments that make a loader read this very revision."""
        return {} if self.is_folder else {"revision": self.revision}

    def describe(self) -> dict[str, str]:
        return {"name": self.name, "revision": self.revision, "dtype": self.dtype}

    @contextmanager
    def loading(self) -> Iterator[None]:
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except ModelError:
            raise
        except Exception as error:  # Each file format's loader has error types of its own.
            if isinstance(error, MemoryError) or "out of memory" in str(error).lower():
                raise ModelError(
                    f"Out of memory while loading {self.name}. {LESS_MEMORY}"
                ) from None
            raise ModelError(
                f"Can't load the model {self.name}: {first_line(error)} "
                "Check that it is a whole transformers model, or name another."
            ) from error

    def part(self, loader: Any, **extra: Any) -> Any:
        """A configuration, tokenizer or network, from a transformers Auto class."""
        with self.loading():
            return loader.from_pretrained(self.name, **self.pinned, **extra)

    def network(self, loader: Any, device: str, purpose: str, **extra: Any) -> Any:
        network, report = self.part(
            loader, dtype=self.dtype, device_map=device, output_loading_info=True, **extra
        )
        # transformers fills missing weights at random, and the scores would be noise.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise InputError(f"{self.name} is not {purpose}: it has no weights for {missing[0]}.")
        return network.eval().requires_grad_(False)


def _folder_revision(folder: Path) -> str:
    def content(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    # sentence-transformers keeps its later steps in folders such as 1_Pooling.
    paths = sorted(
        p for p in (*folder.glob("*"), *folder.glob("[0-9]_*/*")) if p.suffix in MODEL_FILES
    )
    return digest([(str(p.relative_to(folder)), content(p)) for p in paths if p.is_file()])
