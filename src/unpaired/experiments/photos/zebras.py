"""The zebras' judge: a vision transformer, trained on ImageNet, that takes no part in any fit."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from unpaired.core.hub import WEIGHTS, model_file
from unpaired.core.progress import progress
from unpaired.evaluation.metrics import rate, rate_interval
from unpaired.evaluation.pictures import ssim
from unpaired.photos.pretrained import JUDGE
from unpaired.training.images import to_float
from unpaired.transport.gaussian import frechet_distance

SIZE, ZEBRA = (224, 224), 340


class Opinion(NamedTuple):
    """For each picture, whether it is called a zebra, and the 768 features of its class token."""

    zebra: np.ndarray
    features: Tensor


class ZebraJudge:
    def __init__(self, device: torch.device) -> None:
        from torchvision.models import vit_b_16

        with torch.device("meta"):
            self.body = vit_b_16()
        self.body.load_state_dict(_renamed(load_file(model_file(JUDGE, WEIGHTS))), assign=True)
        for layer in self.body.modules():
            if isinstance(layer, nn.LayerNorm):
                layer.eps = 1e-12
        self.body.eval().to(device)
        self.head, self.body.heads, self.device = self.body.heads, nn.Identity(), device

    @torch.no_grad()
    def read(self, pictures: list[np.ndarray]) -> Opinion:
        """Of (h, w, 3) byte pictures, prepared as the model's own processor would."""
        resized = [Image.fromarray(p).resize(SIZE, Image.Resampling.BILINEAR) for p in pictures]
        batches = progress(torch.from_numpy(np.array(resized)).split(4), "Judging")
        features = torch.cat([self.body(2 * to_float(b.to(self.device)) - 1) for b in batches])
        return Opinion((self.head(features).argmax(1) == ZEBRA).cpu().numpy(), features.cpu())

    def scores(
        self, horses: list[np.ndarray], outputs: list[np.ndarray], real: Opinion
    ) -> dict[str, float]:
        found = self.read(outputs)
        low, high = rate_interval(found.zebra)
        pairs = ((to_float(torch.tensor(p)[None]) for p in pair) for pair in zip(horses, outputs))
        return {
            "zebra": rate(found.zebra),
            "zebra_low": low,
            "zebra_high": high,
            "ssim_to_input": float(np.mean([ssim(*pair) for pair in pairs])),
            "frechet_vit_features": frechet_distance(found.features, real.features),
            "zebra_real": rate(real.zebra),
        }


def _renamed(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """From the names that the transformers library gives the weights to torchvision's."""
    names = {
        "conv_proj": "vit.embeddings.patch_embeddings.projection",
        "encoder.ln": "vit.layernorm",
        "heads.head": "classifier",
    }
    found = {
        "class_token": stored["vit.embeddings.cls_token"],
        "encoder.pos_embedding": stored["vit.embeddings.position_embeddings"],
    }
    for number in range(12):
        ours, theirs = f"encoder.layers.encoder_layer_{number}", f"vit.encoder.layer.{number}"
        names |= {
            f"{ours}.ln_1": f"{theirs}.layernorm_before",
            f"{ours}.self_attention.out_proj": f"{theirs}.attention.output.dense",
            f"{ours}.ln_2": f"{theirs}.layernorm_after",
            f"{ours}.mlp.0": f"{theirs}.intermediate.dense",
            f"{ours}.mlp.3": f"{theirs}.output.dense",
        }
        for kind in ("weight", "bias"):
            parts = (f"{theirs}.attention.attention.{p}.{kind}" for p in ("query", "key", "value"))
            found[f"{ours}.self_attention.in_proj_{kind}"] = torch.cat([stored[p] for p in parts])
    for kind in ("weight", "bias"):
        found |= {f"{ours}.{kind}": stored[f"{theirs}.{kind}"] for ours, theirs in names.items()}
    return found
