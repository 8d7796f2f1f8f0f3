"""The ways to fit a model. The module that command.py names for each has a ``RECIPE`` and a ``train``."""
