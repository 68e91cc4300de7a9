"""One seed: people set up their devices and teams, things go wrong, the network heals, and the checks run."""

from . import checks, events

EVENTS = 100


def run(world):
    """Raises `checks.Violation`. The world keeps the story either way."""
    random, nodes = world.random, list(world.nodes.values())
    for event in [events.found] * random.choice([1, 1, 2]) + [events.pair] * 2:
        _happen(world, event, random.choice(nodes))
    for _ in range(4):
        _happen(world, events.invite, random.choice([node for node in nodes if node.teams()]))
    for node in nodes * random.choice([0, 1, 2]):  # or few histories would get as far as a demotion
        _happen(world, events.promote, node)
    for node in random.sample(nodes, 6):  # the others can only go back to an empty disk
        node.back_up()

    for event in random.choices(list(events.WEIGHTS), list(events.WEIGHTS.values()), k=EVENTS):
        world.now += 60
        node = random.choice(nodes)
        if node.up:
            _happen(world, event, node)
        else:
            node.start()
        if (checking := random.choice(nodes)).up:
            checking.check_next_partner()
        world.deliver(random.randrange(25))
    world.heal()
    checks.in_the_end(world)


def _happen(world, event, node):
    if detail := event(world, node):
        world.seen[event.__name__] += 1
        world.story.append(f"{node} {event.__name__} {detail}")
