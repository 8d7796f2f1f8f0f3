"""The networks of Matthews et al. and of Squires et al., trained end to end."""
