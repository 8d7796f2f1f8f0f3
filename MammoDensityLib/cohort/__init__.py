"""Running the pipeline over many images: parallel decoding, batches, the journal and Dask. Imports without torch."""
