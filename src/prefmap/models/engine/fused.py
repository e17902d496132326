"""The fastest forward pass: a lean decoder over the weights of a Llama-shaped model."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from prefmap.models.engine.attention import PathAttention
from prefmap.models.engine.packing import Pack
from prefmap.models.engine.projection import Projection
from prefmap.models.engine.varlen import VarlenAttention

Attention = PathAttention | VarlenAttention

FAMILIES = {"llama", "mistral", "qwen2", "qwen3"}
MAX_PARAMETERS_TO_PREPACK = 2e9  # Prepacking keeps a second copy of the weights.
LOGITS_AT_ONCE = {"cpu": 2**22, "mps": 2**25, "cuda": 2**26}


def _rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    if not x.is_cpu:
        return functional.rms_norm(x, weight.shape, weight, epsilon)
    # torch has no single CPU kernel for it, and this makes the fewest passes.
    wide = x.to(torch.float32, copy=True)
    mean_square = torch.linalg.vector_norm(wide, dim=-1, keepdim=True).square_() / x.shape[-1]
    return wide.mul_(mean_square.add_(epsilon).rsqrt_()).to(x.dtype).mul_(weight)


class Layer:
    def __init__(self, source: Any, epsilon: float, prepack: bool) -> None:
        attention, mlp = source.self_attn, source.mlp
        self.index, self.dim, self.scale = (
            attention.layer_idx,
            attention.head_dim,
            attention.scaling,
        )
        self.heads = attention.q_proj.out_features // self.dim
        self.groups = attention.k_proj.out_features // self.dim
        self.epsilon = epsilon
        self.norms = source.input_layernorm.weight, source.post_attention_layernorm.weight
        self.head_norms = None
        if hasattr(attention, "q_norm"):
            self.head_norms = [
                self._pair_up(n.weight) for n in (attention.q_norm, attention.k_norm)
            ]
        self.qkv = Projection(
            self._join(attention, "weight"), self._join(attention, "bias"), prepack
        )
        self.out, self.gate, self.up, self.down = (
            Projection(linear.weight, linear.bias, prepack)
            for linear in (attention.o_proj, mlp.gate_proj, mlp.up_proj, mlp.down_proj)
        )

    def _pair_up(self, rows: Tensor) -> Tensor:
        """Put each rotated pair of dimensions side by side: rotation is then a complex product."""
        return rows.view(-1, 2, self.dim // 2, *rows.shape[1:]).transpose(1, 2).reshape(rows.shape)

    def _join(self, attention: Any, name: str) -> Any:
        q, k, v = (getattr(getattr(attention, f"{part}_proj"), name) for part in "qkv")
        return None if q is None else torch.cat([self._pair_up(q), self._pair_up(k), v])

    def __call__(self, x: Tensor, turns: Tensor, attend: Attention, keep: Any = None) -> Tensor:
        """With `keep`, only those tokens come out, though all leave their keys and values."""
        qkv = self.before_attention(x).view(len(x), -1, self.dim)
        query, rotated = qkv[:, : self.heads], qkv[:, : self.heads + self.groups]
        if self.head_norms:
            for part, weight in zip(
                (query, rotated[:, self.heads :]), self.head_norms, strict=True
            ):
                part.copy_(_rms_norm(part, weight, self.epsilon))
        wide = rotated.float()
        torch.view_as_complex(wide.unflatten(-1, (-1, 2))).mul_(turns)
        rotated.copy_(wide)
        key_value = qkv[:, self.heads :].unflatten(1, (2, self.groups)).permute(1, 2, 0, 3)
        wanted = None if keep is None else set(keep.tolist())
        mixed = attend(self.index, query, key_value, self.scale, wanted=wanted).flatten(1)
        if keep is not None:
            x, mixed = x[keep], mixed[keep]
            if not len(x):
                return x
        return self.after_attention(x, mixed)

    def before_attention(self, x: Tensor) -> Tensor:
        return self.qkv.forward(_rms_norm(x, self.norms[0], self.epsilon))

    def after_attention(self, x: Tensor, mixed: Tensor) -> Tensor:
        x = self.out.then("add", x, mixed)
        normed = _rms_norm(x, self.norms[1], self.epsilon)
        return self.down.then("add", x, self.up.then("mul", self.gate.then_silu(normed), normed))


class FusedDecoder:
    def __init__(self, network: Any) -> None:
        self._prepack = network.num_parameters() <= MAX_PARAMETERS_TO_PREPACK
        self._body, self._epsilon = network.model, network.config.rms_norm_eps
        self._layers = [self._layer(layer) for layer in self._body.layers]
        self._vocabulary = network.lm_head.weight
        self._head = Projection(self._vocabulary, prepack=self._prepack)

    def _layer(self, source: Any) -> Layer:
        return Layer(source, self._epsilon, self._prepack)

    def _inward(self, x: Tensor) -> Tensor:
        """From the model's own hidden states to those that the layers here take."""
        return x

    def _outward(self, x: Tensor) -> Tensor:
        return x

    @staticmethod
    def fits(config: Any) -> bool:
        return config.model_type in FAMILIES and not getattr(config, "sliding_window", None)

    def __call__(self, pack: Pack, attend: Attention) -> tuple[Tensor, list[Tensor]]:
        device = self._vocabulary.device
        attend.begin(pack)
        x = self._body.embed_tokens(torch.as_tensor(pack.ids, device=device))
        positions = torch.as_tensor(pack.positions, device=device)
        cos, sin = self._body.rotary_emb(x[:1].float(), positions[None])
        turns = torch.complex(cos, sin)[0, :, None, : cos.shape[-1] // 2].contiguous()
        states = [x] if 0 in pack.layers else []
        x = self._inward(x)
        for depth, layer in enumerate(self._layers[:-1], start=1):
            x = layer(x, turns, attend)
            if depth in pack.layers:
                states.append(self._outward(x))
            if pack.states_only and len(states) == len(pack.layers):
                return torch.empty(0), states
        x = self._layers[-1](x, turns, attend, keep=pack.scored)
        return self._log_probabilities(self._outward(x), pack), states

    def _log_probabilities(self, x: Tensor, pack: Pack) -> Tensor:
        x = _rms_norm(x, self._body.norm.weight, self._epsilon)
        rows, targets = (
            torch.as_tensor(a, device=x.device) for a in (pack.target_rows, pack.targets)
        )
        # The targets' own logits are taken in float32, so a margin has no 16-bit rounding.
        exact = torch.linalg.vecdot(x[rows].float(), self._vocabulary[targets].float())
        result = torch.empty_like(exact)
        step = max(LOGITS_AT_ONCE[x.device.type] // len(self._vocabulary), 1)
        for start in range(0, len(x), step):
            inside = (rows >= start) & (rows < start + step)
            places = rows[inside] - start, targets[inside]
            logits = self._head.forward(x[start : start + step]).float()
            logits[places] = exact[inside]
            result[inside] = torch.log_softmax(logits, dim=-1)[places]
        return result
