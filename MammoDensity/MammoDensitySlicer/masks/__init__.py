"""Tissue masks as Segmentation nodes that a person can correct, and the areas that follow them."""
