"""Whole nodes inside the test's process, talking over real TLS on loopback. They start far quicker than daemons."""

import asyncio
import json
from contextlib import asynccontextmanager

from ck_node.assembly.node import Node
from ck_node.federation import addresses, greeting, tls
from ck_node.machine.home import Home
from ck_node.operations import table
from ck_node.proto import peers_pb2 as wire
from ck_node.proto import peers_pb2_grpc
from machines import until

PROJECT = "example.com/acme/shop"


class Member:
    def __init__(self, root, name, person, **settings):
        self.home, self.name, self.clone, self.node = Home(root / "state"), name, root / "shop", None
        self.clone.mkdir(parents=True)
        self.home.create()
        self.settings = {"listen": "127.0.0.1:0", "discovery": False, "download": False, "encoder": str(root / "none")}
        self.configure(name=name, person=person, project_identity=PROJECT, **settings)
        self.start()
        self.id = self.store.own.hex()
        self.call("init")

    def configure(self, **settings):
        self.settings |= settings
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.settings.items())
        (draft := self.home.root / "config.draft").write_text(lines)
        draft.replace(self.home.config)

    def start(self, **options):
        table.load()
        self.node = Node(self.home, **options)
        self.store = self.node.store
        self.node.start()

    def stop(self):
        if self.node:
            self.node.close()
            self.node = None

    def call(self, operation, /, agent="", **arguments):
        return table.perform(table.Call(self.node, self.clone, agent), operation, arguments)

    def remember(self, text, **arguments):
        return self.call("remember", text=text, **arguments)["id"]

    def texts(self):
        return {thought["text"] for thought in self.call("show", limit=100_000)["thoughts"]}

    def learns(self, text):
        return until(lambda: text in self.texts())

    def peers(self):
        return {peer["name"]: peer for peer in self.call("peers")["peers"]}

    def sees(self, other, holds):
        return until(lambda: (peer := self.peers().get(other.name)) and holds(peer) and peer)

    def syncs_with(self, *others):
        for other in others:
            self.sees(other, lambda peer: peer["in_sync"])

    def members(self, team="acme"):
        """By device: the state and the rank."""
        found = [one["members"] for one in self.call("team_list")["teams"] if one["name"] == team]
        return {member["name"]: (member["state"], member["rank"]) for members in found for member in members}

    def admits(self, other, team=""):
        return other.call("join", token=self.call("invite", team=team)["token"])

    @property
    def address(self):
        return self.call("peers")["listening"]


def cause(peer):
    """Of its problem. It has none while a link is up, however briefly."""
    return peer["problem"]["cause"] if peer["problem"] else ""


def found_team(founder, *others, name="acme"):
    """A team whose members all share the project. Returns what `team create` gave."""
    created = founder.call("team_create", name=name)
    for other in others:
        founder.admits(other, name)
    for member in (founder, *others):
        member.call("share", team=name)
    return created


class Caller:
    """A link that a test drives frame by frame."""

    def __init__(self, stream):
        self.stream, self.frames = stream, []

    async def until(self, holds):
        """The first frame that holds, or None if the stream ends first."""
        async with asyncio.timeout(60):
            while isinstance(frame := await self.stream.read(), wire.Frame):
                self.frames.append(frame)
                if holds(frame):
                    return frame
                if frame.request:
                    await self.send(answers=frame.request, check=wire.Check())
        return None

    async def send(self, **content):
        await self.stream.write(wire.Frame(**content))

    async def ask(self, **content):
        await self.send(request=7, **content)
        return await self.until(lambda frame: frame.answers == 7 or frame.HasField("refusal"))


@asynccontextmanager
async def calling(address, identity, hello=None):
    async with tls.channel(identity, await tls.knock(addresses.parse(address))) as channel:
        caller = Caller(peers_pb2_grpc.PeersStub(channel).Link())
        await caller.send(hello=hello or greeting.hello(b"a test's run"))
        await caller.until(lambda _: True)
        yield caller
