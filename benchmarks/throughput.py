"""Images a second in pretraining, beside a plain float32 DataLoader loop on the same network."""

import argparse
import time

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings, reconstruction_loss
from unpaired.training.loop import Run


def ours(images, settings, device):
    Autoencoder.fit(images, settings, Run(device=str(device)))


def plain(images, settings, device):
    model = Autoencoder(images.shape[1], 3, settings).to(
        device, memory_format=torch.contiguous_format
    )
    optimiser = torch.optim.AdamW(model.parameters(), settings.learning_rate)
    data = TensorDataset(torch.from_numpy(images).permute(0, 3, 1, 2).contiguous() / 255)
    sampler = torch.utils.data.RandomSampler(data, True, settings.steps * settings.batch_size)
    for (batch,) in DataLoader(data, settings.batch_size, sampler=sampler):
        batch = batch.to(device)
        loss = reconstruction_loss(model.render(model.encoder(batch)), batch, settings.structure)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("size", 128), ("width", 64), ("batch-size", 64), ("steps", 300)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    device = Run(device=args.device).device
    images = np.random.default_rng(0).integers(
        0, 256, (4 * args.batch_size, args.size, args.size, 3), np.uint8
    )
    settings = AutoencoderSettings(
        width=args.width, attention=True, batch_size=args.batch_size, steps=args.steps
    )
    print(
        torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else f"CPU, {torch.get_num_threads()} threads"
    )
    for loop in (plain, ours):
        loop(images, settings.replace(steps=3), device)  # Warms the kernels up.
        start = time.perf_counter()
        loop(images, settings, device)
        if device.type == "cuda":
            torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        print(f"{loop.__name__}: {args.steps * args.batch_size / seconds:.0f} images/s")


if __name__ == "__main__":
    main()
