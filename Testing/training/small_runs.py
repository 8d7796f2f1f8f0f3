"""For torchrun: several runs of train.py with the small networks, at the price of one import of torch."""

import json
import sys

import pytest
from torch import distributed

from Testing.training.support import use_small_networks
from training.train import main

if __name__ == "__main__":
    with pytest.MonkeyPatch.context() as patch:
        use_small_networks(patch)
        # A process can join torchrun's group only once, so the runs share what the first one joined.
        patch.setattr(distributed, "destroy_process_group", lambda: None)
        codes = []
        for arguments in json.loads(sys.argv[1]):
            codes.append(main(arguments))
            patch.setattr(distributed, "init_process_group", lambda *given, **named: None)
    distributed.destroy_process_group()
    print(f"exit codes {codes}")
