"""A linear layer that, on a CPU, has prepacked weights and takes the next step in its kernel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from prefmap.models.hardware import onednn_supports

TYPICAL_ROWS = 512
# oneDNN compiles and keeps about a megabyte for each shape, so rows come in a few sizes only.
ROW_STEP = 32


class Projection(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None = None, prepack: bool = True) -> None:
        super().__init__()
        self.fused = weight.is_cpu and onednn_supports(weight.dtype)
        self.weight, self.bias = weight.detach(), None if bias is None else bias.detach()
        if self.fused and prepack:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, TYPICAL_ROWS)

    def forward(self, x: Tensor) -> Tensor:
        if not self.fused:
            return functional.linear(x, self.weight, self.bias)
        found = self._kernel(x.reshape(-1, x.shape[-1]), "none")
        return found.view(*x.shape[:-1], found.shape[1])

    def then_silu(self, x: Tensor) -> Tensor:
        if not self.fused:
            return functional.silu(self.forward(x), inplace=True)
        return self._kernel(x, "swish")

    def then(self, operation: str, other: Tensor, x: Tensor) -> Tensor:
        """The projection of `x`, followed by "add" or "mul" with `other`."""
        if not self.fused:
            return getattr(self.forward(x), f"{operation}_")(other)
        kernel = torch.ops.mkldnn._linear_pointwise.binary
        return kernel(padded(x), padded(other), self.weight, self.bias, operation)[: len(x)]

    def _kernel(self, x: Tensor, activation: str) -> Tensor:
        kernel = torch.ops.mkldnn._linear_pointwise
        return kernel(padded(x), self.weight, self.bias, activation, [], "")[: len(x)]


def padded(rows: Tensor) -> Tensor:
    missing = -len(rows) % ROW_STEP if len(rows) > ROW_STEP // 2 else 0
    return functional.pad(rows, (0, 0, 0, missing)) if missing else rows


def prepack_linears(module: nn.Module) -> None:
    """Swap each linear layer of a model on the CPU for a Projection, in place."""
    for name, child in module.named_children():
        if type(child) is nn.Linear and child.weight.is_cpu:
            setattr(module, name, Projection(child.weight, child.bias))
        else:
            prepack_linears(child)
