"""The 3D Slicer side of MammoDensity. Nothing here imports torch: the model runs in a child process."""

import sys
from pathlib import Path

# Installed, the library lies beside this package. In a checkout it is one folder up, where Slicer does not look.
_CHECKOUT = Path(__file__).resolve().parents[2]
if (_CHECKOUT / "MammoDensityLib").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))
