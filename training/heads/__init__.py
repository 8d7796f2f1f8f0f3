"""From a density score to a calibrated model: links, conformal scores, and the spread between sites."""
