"""What the panel shows, as each of its sections hears of it."""

from dataclasses import dataclass
from typing import Protocol

from ..scene.results import StoredResult
from ..scene.studies import Study
from ..widgets import Widget


@dataclass(frozen=True)
class Shown:
    """``rehung`` says that the views have just been filled anew, which clears their layers.

    ``held`` is a reading list's exam, whose result is the cohort's.
    """

    study: Study | None = None
    stored: StoredResult | None = None
    prior: Study | None = None
    blinded: bool = False
    rehung: bool = False
    held: bool = False

    @property
    def answer(self) -> StoredResult | None:
        """The result, if the user may see it."""
        return None if self.blinded else self.stored


class Section(Protocol):
    widget: Widget

    def update(self, shown: Shown) -> None:
        """Called after every change in the scene while the panel is in front, so mostly with nothing new."""
