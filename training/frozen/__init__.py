"""Fitting linear heads on the features of a frozen encoder, in closed form. The model default-1 was made this way."""
