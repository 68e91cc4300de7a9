"""A node: its parts, connected, with a start and an end."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ck_node.agents import wiring
from ck_node.assembly import order
from ck_node.assembly.parts import Parts
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home

log = logging.getLogger(__name__)


class Node(Parts):
    def __init__(self, home: Home, clock: Callable[[], float] = time.time) -> None:
        super().__init__(home, clock)
        order.connect(self)
        self.on_reset, self.services = order.on_reset(self), order.services(self)

    def on_projects_changed(self) -> None:
        """A project was opted in or out. The hook client does nothing without the digests' index, so that comes now."""
        self.digest_files.write()
        for project in list(self.projects.opted_in):
            for root in self.projects.roots(self.projects.named(project)):
                if not self.skeletons.outline(root):
                    self.skeletons.soon(root, 0)
        with suppress(CkError):
            self.consent.look()

    def start(self) -> None:
        try:
            report = wiring.upgrade(self.home.root, Path.home(), os.environ)
            for line in (*report.changes, *report.notes):
                log.info("%s", line)
        except CkError as error:
            log.warning("%s", error)
        for service in self.services:
            service.start()

    def close(self) -> None:
        for service in reversed(self.services):
            service.stop()
        self.store.close()
