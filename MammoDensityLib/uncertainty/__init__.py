"""Read-outs, prediction sets, intervals and unfamiliar images: pure functions on batches."""
