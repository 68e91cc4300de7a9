"""Limits on all that a peer sends. docs/protocol.md states them. Those of an entry's envelope are in `codec`."""

PROTOCOLS = range(1, 2)  # the versions that this node speaks

MAX_FRAME_BYTES = 4 << 20
BATCH_ENTRIES = 256  # in one frame and so in one write, which is short enough not to hold up anything else
BATCH_BYTES = 2 << 20
MAX_CIRCLE_ENTRIES = 4096  # of a circle that is sent whole
MAX_LANES = 3000  # in one check: so many fit a frame, however long their names
MAX_PROBES = 32  # in one request
MAX_OFFERED_IDS = 512  # for one probe; a fuller range is split first
MAX_LISTINGS = 256  # nodes in one directory
MAX_ADDRESSES = 8  # of one node
MAX_NAME_CHARACTERS = 100  # of a node, a person or a team
MAX_INTRODUCTIONS = 8  # circles in one hello
MAX_LINKS = 64

BYTES_PER_SECOND = 32 << 20  # on one link
FRAMES_PER_SECOND = 1000
CALLS_PER_SECOND = 20  # joins and hellos, of all strangers together
GREETING_SECONDS = 10
ANSWER_SECONDS = 60


class Violation(Exception):
    """A peer sent what no correct node sends. The link ends."""
