import os
import sys

from ck_node.daemon.run import AlreadyRunning, run
from ck_node.machine.client import Connection
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home

try:
    if "--successor" in sys.argv:
        Connection().await_exit()
    run(Home())
except CkError as error:
    os._exit(0 if isinstance(error, AlreadyRunning) else 1)
