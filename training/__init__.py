"""Fitting models. Each folder imports only from those after it: fits, heads, data, engine."""
