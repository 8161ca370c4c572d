"""Time the autoencoder's training step, beside a plain float32 DataLoader loop on the same network.

On a CPU the time is CPU time, and on a GPU that of the clock. What a fit does once is left out.
"""

import argparse
import resource
import statistics
import time

import numpy as np
import torch
from common import processor
from torch.utils.data import DataLoader, TensorDataset
from torch.utils.flop_counter import FlopCounterMode

from unpaired.autoencoder.model import Autoencoder, AutoencoderSettings, reconstruction_loss
from unpaired.training.loop import Run

FEW, REPEATS = 3, 3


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


def time_loops(args):
    device = Run(device=args.device).device
    shape = 4 * args.batch_size, args.size, args.size, 3
    images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    settings = AutoencoderSettings(width=args.width, attention=True, batch_size=args.batch_size)
    clock = time.perf_counter if device.type == "cuda" else time.process_time

    def seconds(loop, steps):
        start = clock()
        loop(images, settings.replace(steps=steps), device)
        if device.type == "cuda":
            torch.cuda.synchronize()
        return clock() - start

    steps = {plain: [], ours: []}
    for loop in steps:
        seconds(loop, FEW)  # Warms the kernels up.
    for loop in [*steps] * REPEATS:
        steps[loop].append((seconds(loop, FEW + args.steps) - seconds(loop, FEW)) / args.steps)
    with FlopCounterMode(display=False) as counter:
        plain(images, settings.replace(steps=1), device)
    for loop, own in steps.items():
        step = steps[loop] = statistics.median(own)
        rates = args.batch_size / step, counter.get_total_flops() / step / 1e9
        print("  {}: {:.0f} images/s, {:.0f} GFLOP/s".format(loop.__name__, *rates))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
    print(f"  ours / plain: {steps[plain] / steps[ours]:.2f} on {name}, {peak:.0f} MB resident")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("size", 128), ("width", 64), ("batch-size", 64), ("steps", 300)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    torch.set_num_threads(1)
    print(processor())
    time_loops(args)


if __name__ == "__main__":
    main()
