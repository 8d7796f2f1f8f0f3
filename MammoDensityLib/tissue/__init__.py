"""Tissue masks, the areas that they give, and the check of positioning."""
