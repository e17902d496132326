"""The fused decoder with 8-bit products, for hidden states that need not be exact.

A few huge dimensions of the residual stream would take all of 8 bits' range. So the stream is
turned by a random rotation, which spreads them over every dimension. The rotation and each norm's
gain are folded into the weights, and cost nothing.
"""

from typing import Any

import torch
from torch import Tensor

from prefmap.models.engine.fused import FusedDecoder, Layer
from prefmap.models.engine.projection import TYPICAL_ROWS, Projection, padded

ZERO, LARGEST = 128, 127
REACH = 4.0  # Of a rotated and normed value, in standard deviations. Further ones are clipped.
# Without VNNI, two products are summed in 16 bits, which 8-bit weights would overflow.
WEIGHT_LEVELS = 63


class Product:
    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._steps = weight.abs().amax(1).clamp(min=1e-12) / WEIGHT_LEVELS
        whole = (weight / self._steps[:, None]).round_().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(whole, [TYPICAL_ROWS, weight.shape[1]])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = None if bias is None else bias.float()

    def __call__(
        self, x: Tensor, step: float, then: str = "none", dtype: torch.dtype = torch.float32
    ) -> Tensor:
        weights = self._weight, self._steps, self._zeros, self._bias
        kernel = torch.ops.onednn.qlinear_pointwise
        return kernel(padded(x), step, ZERO, *weights, 1.0, 0, dtype, then, [], "")[: len(x)]

    def add_to(self, stream: Tensor, x: Tensor) -> Tensor:
        """Each row of `x` is scaled by its own largest value. Both are changed in place."""
        x = x.float()
        steps = torch.maximum(x.amax(1, keepdim=True), -x.amin(1, keepdim=True))
        steps = steps.clamp_(min=1e-12).div_(LARGEST)
        return stream.addcmul_(self(_as_bytes(x.mul_(steps.reciprocal())), 1.0), steps)


def _as_bytes(scaled: Tensor) -> Tensor:
    """Past 2**23 a float32 is a whole number, held in its last bits. A plain cast is far slower."""
    return scaled.add_(2**23 + ZERO).view(torch.int32).to(torch.uint8)


def _normed(x: Tensor, epsilon: float) -> Tensor:
    mean_square = torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_() / x.shape[-1]
    scaled = x * mean_square.add_(epsilon).rsqrt_().mul_(LARGEST / REACH)
    return _as_bytes(scaled.clamp_(-LARGEST, LARGEST))


class RoughLayer(Layer):
    def __init__(self, source: Any, epsilon: float, rotation: Tensor) -> None:
        super().__init__(source, epsilon, prepack=False)
        first, second = (gain.float()[:, None] * rotation for gain in self.norms)
        self._dtype = self.qkv.weight.dtype
        self._qkv, self._gate, self._up = (
            Product(own.weight.float() @ inward, own.bias)
            for own, inward in ((self.qkv, first), (self.gate, second), (self.up, second))
        )
        self._out, self._down = (
            Product(rotation.T @ own.weight.float()) for own in (self.out, self.down)
        )
        del self.qkv

    def before_attention(self, x: Tensor) -> Tensor:
        return self._qkv(_normed(x, self.epsilon), REACH / LARGEST, dtype=self._dtype)

    def after_attention(self, x: Tensor, mixed: Tensor) -> Tensor:
        x = self._out.add_to(x, mixed)
        normed, step = _normed(x, self.epsilon), REACH / LARGEST
        return self._down.add_to(x, self._gate(normed, step, "swish").mul_(self._up(normed, step)))


class RoughDecoder(FusedDecoder):
    def __init__(self, network: Any) -> None:
        width = network.config.hidden_size
        noise = torch.randn(width, width, generator=torch.Generator().manual_seed(0))
        self._rotation = torch.linalg.qr(noise).Q
        self._turn_in, self._turn_out = (
            Projection(own.to(network.dtype).contiguous())
            for own in (self._rotation.T, self._rotation)
        )
        super().__init__(network)

    @staticmethod
    def fits(config: Any) -> bool:
        # A bias after a product would have to be turned as well.
        has_bias = any(getattr(config, name, False) for name in ("attention_bias", "mlp_bias"))
        return FusedDecoder.fits(config) and not has_bias

    def _layer(self, source: Any) -> Layer:
        return RoughLayer(source, self._epsilon, self._rotation)

    def _inward(self, x: Tensor) -> Tensor:
        return self._turn_in.forward(x).float()

    def _outward(self, x: Tensor) -> Tensor:
        return self._turn_out.forward(x.to(self._vocabulary.dtype))
