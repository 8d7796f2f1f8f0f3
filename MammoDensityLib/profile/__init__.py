"""The site profile, and applying it. Fitting one is the job of ``adaptation``."""
