"""Time each way to fit a profile to 500 images: python -m Testing.benchmarks.adaptation. The network is not timed."""

import time
from dataclasses import replace

import numpy as np

from MammoDensityLib.adaptation.methods import METHODS
from Testing.adaptation.simulated import FEATURES, fitted, site

IMAGES = 500
WIDE_FEATURES = 1536


def main():
    random = np.random.default_rng(0)
    mixing = random.normal(size=(FEATURES, WIDE_FEATURES))

    def widened(image):
        features = image.features["birads"] @ mixing + random.normal(size=WIDE_FEATURES)
        return replace(image, features=dict.fromkeys(image.features, features))

    exams = site(IMAGES // 2, shift=2, hidden=1, vas=(15, 0.8))
    exams = [replace(exam, images=tuple(map(widened, exam.images))) for exam in exams]
    for method in METHODS:
        start = time.process_time()
        fitted(exams, method=method)
        print(f"{method:<10}{time.process_time() - start:5.1f} s of CPU time, both heads, with cross-validation")


if __name__ == "__main__":
    main()
