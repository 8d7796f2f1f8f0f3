"""What every fit trains with: one epoch loop, one checkpoint and one process group."""
