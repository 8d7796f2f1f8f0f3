"""Mammograms, results and layers as nodes of the MRML scene."""
