"""Fitting models: ``train.py``, its recipes, and the experiments behind the docs."""
