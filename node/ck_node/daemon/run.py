"""The daemon's life: take the lock, open the store, serve until told to stop."""

import gc
import logging
import os
import signal
import sys
import time
from contextlib import suppress

from ck_node import __version__
from ck_node.daemon import logs
from ck_node.machine import system, variables
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home

log = logging.getLogger(__name__)

LOCK_ATTEMPTS = 5  # a client that only looks at the lock holds it for an instant
ORPHAN_CHECK_SECONDS = 5
RESTART_STATUS = 75  # EX_TEMPFAIL: systemd and launchd start a service again only if it failed
COLLECT_AFTER_OBJECTS = 20_000  # more than a recall makes, so that most meet no collection


class AlreadyRunning(CkError):
    pass


def run(home: Home, foreground: bool = False) -> None:
    """Raises CkError if it cannot start. Otherwise it ends the process."""
    os.umask(0o077)
    home.create()
    lock = _lock(home)
    logs.configure(home, foreground)
    home.failure.unlink(missing_ok=True)
    system.stop_listening(home)  # at the address that a crash left
    # Thread pools sized to the machine only cost memory here, and a hook must get the interpreter quickly.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # or the heap stays in huge pages, which are never given back
    sys.setswitchinterval(0.001)
    system.share_one_heap()
    try:
        variables.load_private()
        # Imported only by the winner of the lock: fifty racing starts must not each load the models.
        from ck_node.assembly.node import Node
        from ck_node.daemon.server import Server
        from ck_node.operations import table

        node = Node(home)
        table.load()
        node.services.append(Server(node, system.listen(home)))
        gc.freeze()
        gc.set_threshold(COLLECT_AFTER_OBJECTS)
        node.start()
    except Exception as error:
        cause = str(error) if isinstance(error, CkError) else f"the daemon cannot start ({error!r:.200})"
        log.error("%s", cause, exc_info=not isinstance(error, CkError))
        with suppress(OSError):
            home.failure.write_text(cause, "utf-8", "backslashreplace")
        raise CkError(cause) from error

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: node.stopping.set())
    system.release_memory()  # loading a model takes three times what it keeps
    log.info("ck-node %s serves %s as process %d", __version__, home.root, os.getpid())
    while not node.stopping.wait(ORPHAN_CHECK_SECONDS):
        if not os.fstat(lock).st_nlink:  # CK_HOME was deleted, and another daemon may take its place
            os._exit(0)
    try:
        node.close()
        log.info("stopped")
    finally:
        # Without waiting for threads that are cut off safely, such as a download.
        system.end_process(RESTART_STATUS if node.outdated else 0)


def _lock(home: Home) -> int:
    for _ in range(LOCK_ATTEMPTS):
        if (lock := system.take_lock(home)) is not None:
            return lock
        time.sleep(0.02)
    raise AlreadyRunning(f"a daemon already serves {home.root}; `ck-node stop` ends it")
