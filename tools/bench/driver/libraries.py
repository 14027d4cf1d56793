"""The tag library and the fiber runtime, with no tracer."""

from functools import partial

from measure import BUILD, Figures, figures, interleave, output, row

ROUNDS = 9


def run(program: str) -> Figures:
    measured = figures(output(BUILD / "bench" / program))
    return {f"{program} {name}": value for name, value in measured.items()}


def tags() -> None:
    cost = interleave(ROUNDS, *(partial(run, name) for name in ("fiber", "fiber-no-tags", "tags")))
    bare = cost["fiber-no-tags yield_ns"]
    switch = cost["fiber yield_ns"].minus(bare)
    pair, event = cost["tags lock_pair_added_ns"], cost["tags task_event_ns"]
    row(
        "tags, added to a switch", switch.show(" ns"), f"built without: {bare.show(' ns')}",
        "3 ns", switch.median <= 3,
    )
    row(
        "tags, added to a lock pair", pair.show(" ns"),
        f"glibc alone: {cost['tags lock_pair_glibc_ns'].show(' ns')}", "5 ns", pair.median <= 5,
    )
    row("`--tasks`, added for each event", event.show(" ns"), "", "50 ns", event.median <= 50)


def fibers() -> None:
    cost = interleave(ROUNDS, partial(run, "fiber"), partial(run, "fiber-boost"))
    for what, name, target in (("yield", "yield_ns", 3), ("spawn and join", "spawn_join_ns", 2)):
        ours, boost = cost[f"fiber {name}"], cost[f"fiber-boost {name}"]
        times = boost.median / ours.median
        row(
            f"fiber {what}", ours.show(" ns"), f"Boost.Fiber: {boost.show(' ns')}",
            f"{target} times faster, is {times:.1f}", times >= target,
        )
