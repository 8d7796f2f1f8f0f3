"""Fine-tuning DINOv2 with low-rank adapters, fold by fold. The default model is made this way."""
