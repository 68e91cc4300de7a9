import os

from ck_node.daemon.run import AlreadyRunning, run
from ck_node.errors import CkError
from ck_node.home import Home

try:
    run(Home())
except CkError as error:
    os._exit(0 if isinstance(error, AlreadyRunning) else 1)
