"""Who and when: images and tables become women, visits and breasts."""
