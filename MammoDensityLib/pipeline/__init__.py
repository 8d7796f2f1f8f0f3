"""The way of an image: decode, infer, score, review. It runs on this machine or on Dask."""
