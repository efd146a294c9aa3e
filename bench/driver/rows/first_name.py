"""The first name that a new process gets from an ELF file, timed inside that process."""
import statistics

from ..agreement import check_names
from ..bench import Bench
from ..command import Command, described
from ..result import Failed, Result, Skipped, Target

OTHER = "other library"


def row(scene: str, bench: Bench) -> Result:
    options, pool = bench.options, bench.pool(scene)
    if not options.first_name.exists():
        raise Skipped(f"{options.first_name} is not built")
    libraries = {"symjet": options.library, OTHER: options.inputs.get("other-library")}
    commands = {who: Command([options.first_name, library, options.inputs[scene]])
                for who, library in libraries.items() if library}
    rounds = 8 * bench.sizes.repetitions
    # For each round, the seconds, the page faults and the name.
    answers: dict[str, list[list[str]]] = {who: [] for who in commands}
    for address in pool.lines[:rounds]:
        for who, command in commands.items():
            [line] = command.plus(address.decode().strip()).lines()
            answers[who].append(line.split("\t", 2))
    names = {who: [name for _, _, name in rows] for who, rows in answers.items()}
    check_names("symjet", names["symjet"], pool.names[:rounds])
    if names.get(OTHER, names["symjet"]) != names["symjet"]:
        raise Failed(f"the {OTHER} gives other names")
    figures = {who: statistics.median(float(seconds) for seconds, _, _ in rows)
               for who, rows in answers.items()}
    faults = ", ".join(f"{who} {int(rows[-1][1]):,}" for who, rows in answers.items())
    return Result(f"First name in a new process, {scene}", "s", figures, OTHER,
                  Target(3), "symjet",
                  notes=[f"page faults: {faults}"], commands=described(commands))
