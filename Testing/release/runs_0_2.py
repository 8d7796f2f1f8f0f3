"""The commands whose outputs release 0.2.0 pinned. They run in a folder that has its fixtures and the ``INPUTS``."""

from pathlib import Path

FIXTURES_0_2 = Path(__file__).with_name("fixtures-0.2.0")
INPUTS = ("exam", "cohort")
"""Folders among the fixtures of 0.1.0."""

# DEFAULT stands for the option that chooses the default model of that release. A profile chooses it by itself.
ANALYSES = {
    "visits": "--manifest visits.csv DEFAULT --masks OUT/masks",
    "profile": "exam --profile profiles/default-2.json",
    "mix": "exam --profile profiles/mix.json",
    "tissue": "exam DEFAULT --model tissue",
}
COMMANDS = [f"analyze {arguments} --json OUT/{name}.json" for name, arguments in ANALYSES.items()]
