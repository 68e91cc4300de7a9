"""Backfill: a project's past conversations, the newest first, since those matter most if it is stopped.

A conversation also ends things that earlier ones said, such as tasks, and those are not yet stored when it is read.
So a second pass, the oldest first, lets it do that. Where each pass stands is stored, and a new run goes on from there.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from ck_extraction.readers import Source, TranscriptError
from ck_node.memory.capturing import Captured
from ck_node.memory.consent import Request
from ck_node.memory.transcripts import Transcripts
from ck_node.projects import Project
from ck_node.store import Store, project_key

Progress = Callable[[str, int, int], None]


class Backfill:
    def __init__(self, store: Store, transcripts: Transcripts) -> None:
        self._transcripts = transcripts
        self._unsettled = store.table("backfill")  # by project: conversations later than this await the second pass

    def run(
        self,
        project: Project,
        sources: Sequence[Source],
        result: Captured,
        request: Request,
        again: bool,
        dry_run: bool,
        progress: Progress,
    ) -> list[str]:
        """Returns why some could not be read. One that fails stops no other."""
        key, failed = project_key(project.id), dict[Source, str]()
        for done, source in enumerate(newest_first(sources)):
            progress("Capturing", done, len(sources))
            since, before = self._unsettled.get(key), result.turns
            if not dry_run:  # beforehand, since the daemon may be killed at any moment
                self._unsettled.put(key, min(since or math.inf, source.modified), sync=False)
            try:
                self._transcripts.capture(project, source.path, result, request, source.within, again, dry_run)
            except TranscriptError as error:
                failed[source] = str(error)
            if result.turns == before and not dry_run:
                self._unsettled.put(key, since, sync=False)
        if not dry_run:
            self._settle(project, [source for source in sources if source not in failed], request, progress)
        return list(failed.values())

    def _settle(self, project: Project, sources: list[Source], request: Request, progress: Progress) -> None:
        since = self._unsettled.get(key := project_key(project.id), math.inf)
        later = sorted((source for source in sources if source.modified > since), key=lambda source: source.modified)
        for done, source in enumerate(later):
            progress("Checking what has ended", done, len(later))
            self._unsettled.put(key, math.nextafter(source.modified, 0), sync=False)
            with suppress(TranscriptError):  # it was read a moment ago, and has been moved or deleted
                self._transcripts.end_earlier(project, source.path, request, source.within)
        self._unsettled.put(key, None, sync=False)


def newest_first(sources: Sequence[Source]) -> list[Source]:
    """A fork begins with a copy of its parent, and what is copied belongs to the first that is read: the parent."""
    families = defaultdict[object, list[Source]](list)
    for source in sorted(sources, key=lambda source: source.modified):
        families[source.opening or source].append(source)
    ordered = sorted(families.values(), key=lambda family: -family[-1].modified)
    return [source for family in ordered for source in family]
