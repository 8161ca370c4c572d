"""The arithmetic of the convex potential, with its derivatives written out for speed.

With autograd and no work in place, a fit in 16 dimensions takes 1.7 times as long on a CPU.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class Folded(NamedTuple):
    """f(x) = x·`quadratic`·x + x·`linear` + h₂·`out`, for two layers h = log sigmoid(z).

    With (a₁, a₂, r₁, r₂) = x·`inputs`, z₁ = a₁ − r₁² + b₁ and z₂ = a₂ − r₂² + b₂ + h₁·`between`.
    """

    inputs: Tensor
    bias: Tensor
    between: Tensor
    out: Tensor
    quadratic: Tensor
    linear: Tensor

    def value(self, x: Tensor) -> Tensor:
        """f(x), which can be differentiated once."""
        return _Value.apply(x, *self)

    def value_and_gradient(self, x: Tensor) -> tuple[Tensor, Tensor]:
        done = _Pass(self, x)
        return done.value, done.gradient(done.on_terms())

    def gradient(self, x: Tensor) -> Tensor:
        """∇f(x) without writing into slices, which an export to ONNX would silently leave out."""
        layers, roots = (x @ self.inputs).chunk(2, dim=1)
        first, second = (layers + self.bias - roots * roots).chunk(2, dim=1)
        on_second = self.out * (softplus(-first) @ self.between - second).sigmoid()
        on_layers = torch.cat([on_second @ self.between.T * (-first).sigmoid(), on_second], dim=1)
        on_terms = torch.cat([on_layers, -2 * roots * on_layers], dim=1)
        return 2 * x @ self.quadratic + self.linear + on_terms @ self.inputs.T


class _Pass:
    """The layers at some points."""

    def __init__(self, f: Folded, x: Tensor) -> None:
        self.f, self.terms = f, x @ f.inputs
        layers, self.roots = self.terms.chunk(2, dim=1)
        first, second = layers.add_(f.bias).addcmul_(self.roots, self.roots, value=-1).chunk(2, 1)
        self.first, self.first_sigmoid = _log_sigmoid(first)
        self.second, self.second_sigmoid = _log_sigmoid(second.addmm_(self.first, f.between))
        self.affine = torch.addmm(f.linear, x, f.quadratic)
        self.value = (self.affine * x).sum(1).addmv_(self.second, f.out)

    def on_terms(self) -> Tensor:
        """The derivative by (a₁, a₂, r₁, r₂). It takes their place in memory."""
        layers = self.terms[:, : len(self.f.bias)]
        first, second = layers.chunk(2, dim=1)
        torch.addcmul(self.f.out, self.f.out, self.second_sigmoid, value=-1, out=second)
        on_first = second @ self.f.between.T
        torch.addcmul(on_first, on_first, self.first_sigmoid, value=-1, out=first)
        torch.addcmul(layers.new_zeros(()), self.roots, layers, value=-2, out=self.roots)
        return self.terms

    def gradient(self, on_terms: Tensor) -> Tensor:
        return (2 * self.affine - self.f.linear).addmm_(on_terms, self.f.inputs.T)


class _Value(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, *weights: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        ctx.done = _Pass(Folded(*weights), x)
        return ctx.done.value.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, on_value: Tensor) -> tuple[Tensor | None, ...]:
        (x,), done = ctx.saved_tensors, ctx.done
        del ctx.done  # It is used up.
        on_terms, weighted = done.on_terms(), on_value[:, None] * x
        on_layers = on_terms[:, : len(done.f.bias)]
        return (
            on_value[:, None] * done.gradient(on_terms) if ctx.needs_input_grad[0] else None,
            weighted.T @ on_terms,
            on_value @ on_layers,
            done.first.mul_(on_value[:, None]).T @ on_layers.chunk(2, dim=1)[1],
            on_value @ done.second,
            weighted.T @ x,
            weighted.sum(0),
        )


def softplus(x: Tensor) -> Tensor:
    """torch's own takes four times as long on a CPU.

    The sigmoid stays above a half, because onnxruntime's has few right digits near 0.
    """
    size = x.abs()
    return (x + size) / 2 - size.clamp(max=30).sigmoid().log()


def _log_sigmoid(z: Tensor) -> tuple[Tensor, Tensor]:
    """log sigmoid(z) and sigmoid(z)."""
    sigmoid = z.clamp(min=-30).sigmoid_()
    return sigmoid.log().clamp_(max=z), sigmoid
