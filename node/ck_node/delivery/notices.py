"""What the user must hear without having to look: captures that wait for review, and why memory is held back."""

from ck_node.agents import lines
from ck_node.agents.events import HookEvent, Notice
from ck_node.agents.windows import Windows
from ck_node.machine.errors import CkError
from ck_node.memory.consent import Consent
from ck_node.memory.publishing import Publisher
from ck_node.projects import Project, Projects


class Notices:
    def __init__(self, projects: Projects, consent: Consent, publisher: Publisher, windows: Windows) -> None:
        self._projects, self._consent, self._publisher, self._windows = projects, consent, publisher, windows
        self._waiting: dict[str, tuple[int, int]] = {}  # by project: its version, and how many captures wait

    def of(self, project: Project) -> dict[str, str]:
        """By their subject."""
        found = {}
        try:
            if (pause := self._consent.pause(project)) and project.on:
                found["pause"] = f"Nothing is captured: {pause}."
        except CkError as error:
            found["settings"] = f"Capture waits: {error}."
        if project.changed_to:
            found["changed"] = (
                f"This checkout's remote or history is no longer that of {project.id}, so its team gets nothing from "
                f"here. If it is the same project, run `ck-node project link {project.id}`; if not, `ck-node init`."
            )
        if waiting := self.waiting(project):
            found["review"] = f"Captures held back from the team: {waiting}. `ck-node review` lists them."
        return found

    def waiting(self, project: Project) -> int:
        version, known = self._projects.version(project), self._waiting.get(project.id)
        if not known or known[0] != version:
            known = self._waiting[project.id] = version, sum(1 for _ in self._publisher.queue(project))
        return known[1]

    def tell(self, event: HookEvent) -> Notice | None:
        """Each subject once in a conversation. A pause is the user's own doing."""
        found = {subject: text for subject, text in self.of(event.project).items() if subject != "pause"}
        if not found or event.subagent:
            return None
        with self._windows.edit(event.conversation) as window:
            return Notice([lines.inert(text) for subject, text in found.items() if window.first(f"notice {subject}")])
