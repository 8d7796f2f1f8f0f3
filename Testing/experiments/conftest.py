from Testing.training.conftest import cohort, rows, small  # noqa: F401
