"""Read out 10,000 images in each way: python -m Testing.benchmarks.readouts. Fails if one takes 2 s of CPU time."""

import sys
import time

import numpy as np

from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of
from MammoDensityLib.uncertainty.vas_estimates import BINS

IMAGES = 10_000
LIMIT_S = 2.0


def main():
    random = np.random.default_rng(0)
    centres, spreads = random.uniform(1, 100, (IMAGES, 1)), random.uniform(2, 15, (IMAGES, 1))
    noise = random.normal(0, 0.3, (IMAGES, len(BINS)))
    outputs = {
        "regression": centres,
        "classification": noise - ((BINS - centres) / spreads) ** 2 / 2,
        "ordinal": noise + 1.8 * (centres - BINS) / spreads,
    }
    slowest = 0.0
    for kind, logits in outputs.items():
        head = Head(kind, residual_sd=8.0)
        for readout in readouts_of(kind):
            read_out(logits[:1], head, readout)  # Imports are paid once, and not for each image.
            start = time.process_time()
            estimates = read_out(logits, head, readout)
            seconds = time.process_time() - start
            slowest = max(slowest, seconds)
            print(f"{kind:<15}{readout:<19}{seconds:5.2f} s  {estimates.fell_back.sum():>4} fell back")
    return int(slowest >= LIMIT_S)


if __name__ == "__main__":
    sys.exit(main())
