"""The statistics of both papers, on a site's labels."""
