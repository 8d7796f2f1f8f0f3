"""Fitting a model to a site's labels, and the profile that stores the fit. Imports without torch."""
