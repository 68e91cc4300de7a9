"""What agents ask beyond recall: the start block, the skeleton, and what is related to a thought or a file."""

from collections.abc import Sequence

from ck_node.agents import lines
from ck_node.operations.table import Call, Json, operation


@operation
def start_block(call: Call) -> Json:
    """As the caller's conversation would get it now. Reading it is no use of what it holds."""
    found = call.node.agents.briefing.block(call.project.require_on(), call.conversation)
    return {"block": lines.block(found), "lines": found}


@operation
def which_conversation(call: Call) -> Json:
    """For an MCP server, which its agent tells little or nothing of the conversation."""
    return {"conversation": call.node.agents.briefing.conversation(call.agent, call.project, call.conversation)}


@operation
def answered(call: Call, thoughts: Sequence[str], size: int) -> Json:
    """An MCP tool showed these thoughts, by their short ids, in `size` bytes."""
    call.node.agents.windows.show(call.conversation, list(thoughts))
    return {}
