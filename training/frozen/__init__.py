"""Fitting linear heads on the features of a frozen encoder, in closed form. The default model is made this way."""
