"""Rows that give the command files of addresses."""
from ..agreement import TOLERANCE, check_names
from ..bench import Bench, on_threads, routine_name
from ..command import Command, described, race
from ..peers import LLVM_SYMBOLIZER, Peer, all_peers
from ..result import ONE, Failed, Result, Target
from .library import title

FRAME_BYTES = 16
# Enough that a slow peer's start-up is a small part of its time.
SLOW_FACTOR = 2


def kernel_target(scene: str, bound: float) -> Target | None:
    return Target(bound) if scene == "vmlinux" else None


def check_symjet(bench: Bench, scene: str, input_format: str) -> None:
    aliases = bench.pool(scene).names
    write = bench.u64_file if input_format == "u64" else bench.text_file
    command = bench.resolve(scene, "--input-format", input_format, "--fields", "symbol",
                            write(scene, len(aliases)))
    for name, variant in (on_threads(command) | bench.with_routines(command)).items():
        check_names(name, list(variant.lines()), aliases)


def checked_peers(bench: Bench, scene: str) -> list[Peer]:
    peers = [peer for peer in all_peers() if bench.has_peer(peer.program)]
    pool = bench.pool(scene)
    for peer in peers:
        aliases = pool.names[:bench.sizes.slow_addresses] if peer.is_slow else pool.names
        lines = list(peer.command(pool.source, bench.text_file(scene, len(aliases))).lines())
        check_names(peer.program, peer.names(lines), aliases, TOLERANCE)
    return peers


def to_binary(bench: Bench, scene: str, count: int) -> Command:
    return bench.resolve(scene, "--input-format", "u64", "--format", "binary",
                         bench.u64_file(scene, count))


def check_binary(bench: Bench, scene: str) -> None:
    check_symjet(bench, scene, "u64")
    count = len(bench.pool(scene).names)
    if len(to_binary(bench, scene, count).output()) < FRAME_BYTES * count:
        raise Failed("the binary output is too short to hold a frame for each address")


def binary(scene: str, bench: Bench) -> Result:
    count = bench.sizes.binary_addresses
    check_binary(bench, scene)
    command = to_binary(bench, scene, count)
    commands = on_threads(command) | bench.with_routines(command)
    figures = {name: seconds * 1e9 / count
               for name, seconds in race(commands, bench.sizes.repetitions).items()}
    rows, harness = bench.measure(scene, f"resolve/{scene}/uniform/", "textbook")
    figures["textbook"] = rows["textbook"]["ns_per_item"]
    # The target is for the routine that most servers run.
    subject = routine_name("avx2") if routine_name("avx2") in figures else ONE
    return Result(f"Command, {count:,} addresses, u64 to binary, {title(scene, bench)}", "ns",
                  figures, "textbook", kernel_target(scene, 14), subject,
                  commands=described(commands) | harness)


def text(scene: str, bench: Bench) -> Result:
    count = bench.sizes.text_addresses
    check_symjet(bench, scene, "text")
    commands = on_threads(bench.resolve(scene, bench.text_file(scene, count)))
    counts = dict.fromkeys(commands, count)
    for peer in checked_peers(bench, scene):
        counts[peer.program] = SLOW_FACTOR * bench.sizes.slow_addresses if peer.is_slow else count
        commands[peer.program] = peer.command(bench.pool(scene).source,
                                              bench.text_file(scene, counts[peer.program]))
    figures = {name: seconds * 1e9 / counts[name]
               for name, seconds in race(commands, bench.sizes.repetitions).items()}
    return Result(f"Command, text to names, {title(scene, bench)}", "ns", figures, LLVM_SYMBOLIZER,
                  kernel_target(scene, 20), commands=described(commands))


def start(scene: str, bench: Bench) -> Result:
    check_symjet(bench, scene, "text")
    address = bench.text_file(scene, 1)
    commands = on_threads(bench.resolve(scene, address))
    for peer in checked_peers(bench, scene):
        commands[peer.program] = peer.command(bench.pool(scene).source, address)
    figures = race(commands, 4 * bench.sizes.repetitions, first_line=True)
    return Result(f"Start to first answer, {title(scene, bench)}", "s", figures, LLVM_SYMBOLIZER,
                  kernel_target(scene, 5), commands=described(commands))
