"""Networks, their heads, and the model folder."""
