"""The default models, by the hardware and by the data's languages."""

from dataclasses import dataclass, replace

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Their pilots ended in "no signal" on every set that was tried.
FAIL_THE_PILOT = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@dataclass(frozen=True)
class Preset:
    model: str
    embedder: str
    bertscore: str
    scorer: str
    influence: str
    gigabytes: float = 0  # Free on a GPU: its largest model, and room to work.
    encoder: str | None = None  # Reads responses for the head, where `model` can't.


_GPU = Preset(
    model="Qwen/Qwen3-4B-Instruct-2507",
    embedder="Qwen/Qwen3-Embedding-0.6B",
    bertscore="FacebookAI/roberta-large",
    scorer="reward:Skywork/Skywork-Reward-V2-Qwen3-1.7B",
    influence="full",
    gigabytes=12,
)
# The largest first.
PRESETS = {
    "gpu": _GPU,
    "gpu-8gb": replace(_GPU, model="Qwen/Qwen3-1.7B", influence="pilot", gigabytes=6),
    "gpu-4gb": replace(
        _GPU,
        model="Qwen/Qwen3-0.6B",
        scorer="reward:Skywork/Skywork-Reward-V2-Qwen3-0.6B",
        influence="pilot",
        gigabytes=3,
    ),
    "cpu": Preset(
        model="HuggingFaceTB/SmolLM2-135M-Instruct",
        embedder="sentence-transformers/all-MiniLM-L6-v2",
        bertscore="FacebookAI/roberta-base",
        scorer="head",
        influence="pilot",
    ),
}


def fitting(gpu_bytes: int | None) -> str:
    return next(name for name, own in PRESETS.items() if own.gigabytes * 1e9 <= (gpu_bytes or 0))


def for_other_languages(name: str) -> Preset:
    """Qwen's models read many already."""
    preset = replace(PRESETS[name], bertscore="google-bert/bert-base-multilingual-cased")
    return replace(preset, embedder=MULTILINGUAL, encoder=MULTILINGUAL) if name == "cpu" else preset
