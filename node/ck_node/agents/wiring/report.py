"""What wiring tells the user."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Report:
    changes: list[str] = field(default_factory=list)  # one line for each file that changed
    notes: list[str] = field(default_factory=list)  # what is left for the user to do
    agents: list[str] = field(default_factory=list)
