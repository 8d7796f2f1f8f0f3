"""Linear heads on DINOv2: with low-rank adapters for the default model, and without them for default-1."""
