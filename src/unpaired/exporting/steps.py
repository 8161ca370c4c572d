"""A fitted map as plain tensor operations on raw rows, which can be traced or written out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unpaired.core.errors import InputError
from unpaired.core.limits import BOUNDED_ALIGNMENT
from unpaired.maps import Aligner, SharedSpaceMap
from unpaired.maps.pixels import PixelMap
from unpaired.model.passage import Passage


class Affine(nn.Module):
    """x ↦ xA + b, in double precision."""

    matrix: Tensor
    offset: Tensor

    def __init__(self, matrix: Tensor, offset: Tensor) -> None:
        super().__init__()
        self.register_buffer("matrix", matrix)
        self.register_buffer("offset", offset)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows.double() @ self.matrix + self.offset).float()

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.matrix @ other.matrix, self.offset @ other.matrix + other.offset)


class Alignment(nn.Module):
    """Normalise, centre, multiply, and go from the other centre to the unit sphere."""

    source_centre: Tensor
    matrix: Tensor
    target_centre: Tensor

    def __init__(self, mapping: Aligner, reverse: bool) -> None:
        super().__init__()
        start, matrix, end = mapping.way(reverse)
        self.register_buffer("source_centre", start.centre)
        self.register_buffer("matrix", matrix.contiguous())
        self.register_buffer("target_centre", end.centre)

    def forward(self, rows: Tensor) -> Tensor:
        unit, centre = functional.normalize(rows), self.target_centre
        direction = functional.normalize((unit - self.source_centre) @ self.matrix)
        along = (direction * centre).sum(1, keepdim=True)
        radius = (along * along + 1 - centre @ centre).clamp(min=0).sqrt() - along
        return (centre + radius * direction) * unit.abs().sum(1, keepdim=True).sign()


class Network(nn.Module):
    """A network between the standardisation and its inverse."""

    def __init__(self, mapping: SharedSpaceMap, reverse: bool) -> None:
        super().__init__()
        self.map, self.parts, self.reverse = mapping, mapping.parts, reverse

    def forward(self, rows: Tensor) -> Tensor:
        frame = self.map.frame
        points = ((rows.double() - frame.centre) / frame.scale).float()
        points = points @ frame.basis if frame.basis.numel() else points
        move = self.map.carry(points, self.reverse) - points
        move = move @ frame.basis.T if frame.basis.numel() else move
        return (rows.double() + move.double() * (frame.scale * frame.varying)).float()


def step_of(passage: Passage) -> nn.Module:
    """One map in one direction, or an error that says why it cannot be exported."""
    mapping, reverse = passage.map, passage.reverse
    if isinstance(mapping, PixelMap):
        return mapping.whole_picture(reverse)
    if passage.start.pictures:
        raise InputError(
            "a map between an autoencoder's codes cannot be exported. Use `unpaired apply`, or fit "
            "with --method pixels."
        )
    if passage.start.layout.bits or passage.end.layout.bits:
        raise InputError(
            "a map of packed bits cannot be exported. Unpack them to ±1, and fit again."
        )
    if isinstance(mapping, Aligner):
        return Alignment(mapping, reverse)
    assert isinstance(mapping, SharedSpaceMap)
    if mapping.solves(reverse):
        raise InputError(
            f"the reverse of {mapping.name} searches for each row's answer, so it has no formula "
            "to export. Fit again with the two domains swapped, and export that."
        )
    affine = mapping.affine(reverse)
    if affine is None or mapping.dimensions[0] > BOUNDED_ALIGNMENT:
        return Network(mapping, reverse)
    return _in_own_units(mapping, *affine)


def _in_own_units(mapping: SharedSpaceMap, matrix: Tensor, offset: Tensor) -> Affine:
    frame, identity = mapping.frame, torch.eye(mapping.dimensions[0], dtype=torch.float64)
    basis = frame.basis.double() if frame.basis.numel() else identity
    into, out = basis / frame.scale[:, None], basis.T * (frame.scale * frame.varying)
    change = into @ (matrix.double() - torch.eye(len(matrix))) @ out
    return Affine(identity + change, offset.double() @ out - frame.centre @ change)
