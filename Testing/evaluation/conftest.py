from Testing.evaluation.fixtures import few_draws  # noqa: F401
