# Written by node/generate.py from the operations. Do not edit.
# mypy: disable-error-code="empty-body"
"""Each operation's signature, as a method. `Client` gives them their bodies."""

from collections.abc import Sequence

from ck_node import results


class Methods:
    def accept(self, thoughts: Sequence[str]) -> results.Accepted:
        """Let them apply in all my projects, as they read now. Each is an id, or a skill's name."""
    def allow(self, command: str, revoke: bool = False) -> results.Claims:
        """Takes the command that the person read, not a claim's id: its proof may have changed since."""
    def answered(self, thoughts: Sequence[str], size: int) -> dict[str, str]:
        """An MCP tool showed these thoughts, by their short ids, in `size` bytes."""
    def archive(self, thought: str) -> results.Brief: ...
    def ask(self, question: str, k: int = 8, hyde: bool = False) -> results.Answer:
        """An answer from current thoughts, never from evidence. If none matches, the LLM is not asked."""
    def backup(self, file: str) -> results.Backup: ...
    def capture(self, files: Sequence[str] = (), dry_run: bool = False, again: bool = False, since_init: bool = False) -> results.Captured:
        """With no files: the project's past conversations, or those since its opt-in. One that fails stops no other."""
    def checkpoint(self, summary: str = '', focus: str = '', tasks: dict[str, str] | None = None, to: str = '') -> results.Checkpoint:
        """Write the handoff now. `tasks` gives each one's state by its text or its id. `to` names a conversation."""
    def claim_check(self, claim: str = '', force: bool = True) -> results.Claims:
        """Runs the proofs of one claim or of all. Without `force`, only those whose files have changed."""
    def claim_list(self) -> results.Claims:
        """Declarative proofs are brought up to date. No command is run."""
    def claim_record(self, text: str, file: str = '', pattern: str = '', regex: bool = False, symbol: str = '', command: str = '', expect: str = '', depends: Sequence[str] = (), audience: str = '') -> results.RecordedClaim:
        """Stores a claim and runs its proof at once, so that the caller hears if it does not hold."""
    def conflicts(self) -> results.Conflicts: ...
    def conversation(self, id: str) -> results.Record:
        """One conversation's whole record."""
    def correct(self, thought: str, text: str, why: str = '', was: str = '') -> results.Remembered:
        """Reword a thought, or give it the reason `why` in place of the reason `was`."""
    def doctor(self, thorough: bool = False) -> results.Checks:
        """`thorough` reads the whole store, as is always done for a small one."""
    def drop(self, everywhere: bool = False) -> results.Drop:
        """The project's drop folder, which is watched from now on."""
    def edit_apply(self, open_edit: str, agreed: str = '', everywhere: bool = False) -> results.EditApplied:
        """The changes in a saved page. They are stored only if `agreed` is the `summary` of exactly these."""
    def edit_close(self, open_edit: str, keep: bool = False, everywhere: bool = False) -> dict[str, bool]: ...
    def edit_open(self, kinds: Sequence[str] = (), limit: int = 2000, resume: bool = False, everywhere: bool = False) -> results.EditOpened:
        """Write the page, or find the latest one that was kept."""
    def export_agents(self, budget: int = 4000) -> results.Handout:
        """The section is at most `budget` bytes."""
    def find_related(self, thought: str = '', file: str = '') -> results.Related:
        """For a file: the thoughts on it, and the files next to it. For a thought: what it is linked to, and like."""
    def forget(self, thought: str = '', conversation: str = '', dry_run: bool = False) -> results.Forgot:
        """Returns once the text is in no file of this node."""
    def gc(self) -> results.Tidied: ...
    def growth(self) -> results.Periods:
        """How many thoughts were first said in each period, by what they are now: hot, cold, or replaced or archived."""
    def guard(self, thought: str, commands: Sequence[str] = (), packages: Sequence[str] = (), paths: Sequence[str] = (), code: Sequence[str] = (), off: bool = False, reset: bool = False) -> results.Guarded:
        """With no change asked for, it only tells."""
    def identity_to_approve(self) -> dict[str, str | None]:
        """The identity that the project's own file asks for. It arrived by `git clone`, so it counts only once approved."""
    def import_(self, file: str, date_order: str = '', everywhere: bool = False) -> results.Imported: ...
    def inbox(self, limit: int = 20, after: int = 0) -> results.Inbox:
        """One page of all that waits for a person, those that agents are told most often first."""
    def init(self, identity: str = '', local: bool = False) -> results.OptedIn:
        """Opt a project in. `local` keeps its writes on this machine, until `share` says otherwise."""
    def invite(self, team: str = '', seconds: int = 0) -> results.Invite:
        """Without a team it invites a device of my own."""
    def join(self, token: str) -> results.Joined: ...
    def keep(self, thought: str) -> results.Kept:
        """Settle a conflict, for everyone who has the kept side. It shares nothing."""
    def leave(self, team: str = '') -> results.Left:
        """For all my devices. `delivered` says whether a member has heard of it yet."""
    def link(self, source: str, target: str, relation: str = 'relates', why: str = '') -> results.Linked: ...
    def llm(self, retry: bool = False) -> results.Llm:
        """Makes no request itself. `retry` ends the queue's pause."""
    def log(self, query: str = '', kinds: Sequence[str] = (), limit: int = 20, tree: bool = False) -> results.Log:
        """With a query or kinds: the conversations that have such steps. A tree also has their ancestors."""
    def mark(self, verdict: str, thoughts: Sequence[str], conversation: str = '', occasion: str = '') -> results.Marked:
        """`wrong` archives, `stale` ends, and `holds` takes a thought out of the inbox."""
    def neighbours(self, thought: str) -> results.Graph: ...
    def off(self) -> results.OptedOut: ...
    def offers(self) -> results.Offers:
        """Teammates' global thoughts and skills. Unless accepted, each applies only where I share with its team."""
    def path(self, conversation: str = '') -> results.Paths:
        """Where the project's plain files are, once they are up to date."""
    def peers(self) -> results.Peers:
        """Each linked peer is asked for its state now, so `in_sync` is never stale."""
    def pin(self, thought: str) -> results.Brief: ...
    def project_link(self, other: str, retract: bool = False) -> results.Aliases:
        """Read another project's memory as this one's. `other` is its id, its remote, or a folder of it."""
    def projects(self) -> results.Projects: ...
    def recall(self, query: str, k: int = 5, kinds: Sequence[str] = (), author: str = '', file: str = '', branch: str = '', since: str = '', until: str = '', as_of: str = '', past: bool = False, evidence: bool = True, explain: bool = False, missed: str = '', hyde: bool = False) -> results.Recalled: ...
    def remember(self, text: str, kind: str = 'decision', why: str = '', instead: str = '', files: Sequence[str] = (), replaces: Sequence[str] = (), risk: str = '', verify: str = '', audience: str = '', everywhere: bool = False) -> results.Remembered:
        """`instead` is the alternative that was passed over, or for a dead end or danger zone what to do instead."""
    def reset(self) -> results.Reset:
        """Drop this machine's copy of the project. No tombstone is written, so peers keep theirs and send it back."""
    def review(self, limit: int = 20) -> results.Review:
        """The top of the inbox. `queue` and `doubts` are whole."""
    def review_settle(self, approve: bool, thoughts: Sequence[str] = (), everything: bool = False) -> results.Reviewed:
        """Approve captures for their team, or keep them with `me`."""
    def review_undo(self) -> results.Marked:
        """Take back this project's latest verdict, settlement or rejection, on however many thoughts it was."""
    def revision(self) -> results.Revision:
        """Values that change with memory and the checkout, and with what agents are told. The page asks often."""
    def revoke(self, node: str, team: str = '', person: bool = False, purge: bool = False, since: str = '', lift_purge: bool = False, dry_run: bool = False) -> results.Revoked:
        """End a node's key in every circle where this node may. `person` takes all of a teammate's devices."""
    def share(self, team: str, existing: bool = False, dry_run: bool = False) -> results.Shared:
        """From now on the project's writes go to the team. `existing` also publishes what went to `me` before."""
    def shell_proofs(self, claim: str = '') -> results.ShellProofs:
        """The commands of this project's claims, or of one. `claim` is an id or the exact command."""
    def show(self, kinds: Sequence[str] = (), as_of: str = '', past: bool = False, limit: int = 200) -> results.Listed:
        """The latest `limit` thoughts, newest first."""
    def skeleton(self, path: str = '', diagram: bool = False, budget: int = 6000) -> results.Skeleton: ...
    def skill_add(self, text: str, name: str = '', default_name: str = '') -> results.SkillAdded:
        """Replaces my skill of the same name, also in the teams that it was shared with."""
    def skill_remove(self, name: str) -> results.SkillRemoved: ...
    def skill_share(self, name: str, team: str) -> results.SkillShared:
        """`name` may also be the id of any other global thought, such as a preference."""
    def skills(self, name: str = '') -> results.Skills: ...
    def start_block(self) -> results.Block:
        """As the caller's conversation would get it now. Reading it is no use of what it holds."""
    def status(self) -> results.Status: ...
    def team_admin(self, who: str, team: str = '') -> results.Ranked:
        """`who` is a person or one of their devices: ranks belong to persons."""
    def team_create(self, name: str) -> results.Founded: ...
    def team_demote(self, who: str, team: str = '') -> results.Ranked:
        """Make an admin a member again. The removals that this node knows of stay in force."""
    def team_list(self) -> results.Teams: ...
    def team_recover(self, key: str, team: str = '', revoke: Sequence[str] = (), founder: str = '', admin: str = '', purge: bool = False, since: str = '', lift_purge: bool = False) -> results.Recovered:
        """Act with the recovery key, which is held only for this call."""
    def telemetry(self, since: str = '') -> results.Telemetry: ...
    def timeline(self, kinds: Sequence[str] = (), as_of: str = '', past: bool = False, limit: int = 50, after: Sequence[float] = ()) -> results.Timeline:
        """One page of memory, newest first. Its `next`, given as `after`, goes on from there whatever is written meanwhile."""
    def token_use(self) -> results.Periods:
        """The tokens that all agents used in each period."""
    def told(self, conversation: str = '') -> results.Told:
        """Each block that one conversation was given, in order. Thoughts are shown as they stand now."""
    def told_list(self, limit: int = 20, after: int = 0) -> results.ToldList:
        """The conversations that were told something, the latest first."""
    def topic(self, name: str, limit: int = 50, after: int = 0) -> results.Members:
        """One page of a topic's thoughts: the most typical first, then, in a large project, those outside its sample."""
    def topics(self) -> results.Topics: ...
    def ui(self, port: int = 0) -> results.Page:
        """Serve the page, opened at the caller's project. Whoever has `url` acts as the user."""
    def undo(self, thought: str, what: str = '') -> results.Undone:
        """Take back what hides a thought, or else the latest act that concerns it. `what` picks the kind of act."""
    def unshare(self) -> results.Unshared:
        """From now on the project's writes go no further than `me`. What a team already has stays with it."""
    def which_conversation(self) -> dict[str, str]:
        """For an MCP server, which its agent tells little or nothing of the conversation."""
    def why(self, thought: str, use: bool = True) -> results.Story:
        """One thought's story: who said it and where, its evidence, its history and its chain of reasons."""
    def why_code(self, place: str) -> results.Origins:
        """`place` is `FILE`, `FILE:LINE` or `FILE:LINE-LINE`. `file` is empty if it is only words."""
