"""What agents spend, and what ck-node costs and saves them."""

from ck_node import results
from ck_node.delivery.telemetry import Telemetry
from ck_node.operations.reading import moment
from ck_node.operations.table import Call, operation


@operation
def telemetry(call: Call, telemetry: Telemetry, /, since: str = "") -> results.Telemetry:
    return telemetry.report(call.project, moment(call, since, end_of_day=False) or 0.0)
