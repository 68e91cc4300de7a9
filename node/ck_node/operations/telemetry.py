"""What agents spend, and what ck-node costs and saves them."""

from ck_node.operations.reading import moment
from ck_node.operations.table import Call, operation
from ck_node.rows import Json


@operation
def telemetry(call: Call, since: str = "") -> Json:
    return call.node.agents.telemetry.report(call.project, moment(call, since, end_of_day=False) or 0.0)
