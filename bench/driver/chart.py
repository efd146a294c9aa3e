"""Results as an SVG chart: a panel for each comparison with peers, a bar for each contender."""
from collections.abc import Mapping
from html import escape

from .result import ALL, ONE, Result, quantity, rounded

# For each panel, the first of these rows that ran.
PANELS = (("names/vmlinux", "names/elf", "names/kallsyms"), ("names/processes",),
          ("text/vmlinux", "text/elf"), ("start/vmlinux", "start/elf"), ("lines/strings",),
          ("lines/command",), ("index/build",), ("unwind/perf",), ("perf/script",),
          ("perf/folded",))
LABELS = {"textbook": "bsearch", "branchless": "branchless search"}

WIDTH, MARGIN, COLUMN = 940, 24, 458
LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, LINE = 164, 150, 15, 22

STYLE = """<style>
text { font: 13px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.page { fill: #ffffff; stroke: #d1d9e0 } .title { font-weight: 600 } .quiet { fill: #59636e }
.ours { fill: #0969da } .variant { fill: #80b8f5 } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .page { fill: #0d1117; stroke: #3d444d } .quiet { fill: #9198a1 }
  .ours { fill: #4493f8 } .variant { fill: #24599e } .peer { fill: #656c76 }
}
</style>"""


def contenders(result: Result) -> list[str]:
    ours = [contender for contender in (ALL, ONE) if contender in result.figures]
    peers = [contender for contender in result.figures if not contender.startswith("symjet")]
    return ours + sorted(peers, key=lambda peer: result.figures[peer])


def bar(result: Result, contender: str, best: float, x: int, y: int) -> str:
    value = result.figures[contender]
    width = max(BAR_WIDTH * best / value, 1.5)
    kind = {ONE: "ours", ALL: "variant"}.get(contender, "peer")
    # Like with like: a peer has one thread, unless its name says otherwise.
    ratio = value / result.figures[ALL if contender.endswith("threads") else ONE]
    remark = f"{rounded(max(ratio, 1 / ratio))}× {'slower' if ratio >= 1 else 'faster'}"
    x += LABEL_WIDTH
    return (f'<text x="{x - 8}" y="{y}" text-anchor="end">'
            f'{escape(LABELS.get(contender, contender.replace("-22", "")))}</text>'
            f'<rect class="{kind}" x="{x}" y="{y - 12}" width="{width:.1f}" '
            f'height="{BAR_HEIGHT}" rx="2"/>'
            f'<text x="{x + width + 6:.1f}" y="{y}">{quantity(value, result.unit)}'
            + (f'<tspan class="quiet" dx="8">{remark}</tspan>' if kind == "peer" else "")
            + "</text>")


def panel(result: Result, x: int, y: int) -> list[str]:
    """One element for each line of the panel."""
    shown = contenders(result)
    best = min(result.figures[contender] for contender in shown)
    unit = '<tspan class="quiet" dx="6" font-weight="400">per address</tspan>'
    return [f'<text class="title" x="{x}" y="{y}">{escape(result.work)}'
            f'{unit if result.unit == "ns" else ""}</text>',
            *(bar(result, contender, best, x, y + LINE * (line + 1))
              for line, contender in enumerate(shown))]


def render(results: Mapping[str, Result], machine: Mapping[str, str]) -> str:
    chosen = [name for choices in PANELS
              for name in [choice for choice in choices if choice in results][:1]]
    parts: list[str] = []
    y = MARGIN + 12
    for first in range(0, len(chosen), 2):
        panels = [panel(results[name], MARGIN + COLUMN * column, y)
                  for column, name in enumerate(chosen[first:first + 2])]
        parts += [line for lines in panels for line in lines]
        y += LINE * (max(map(len, panels)) + 1)
    caption = ("Longer is faster. Each ratio is against symjet on as many threads. "
               f"{machine['cpu']}, {machine['cpus']} CPUs.")
    height = y + MARGIN - 4
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img">',
        "<title>symjet beside other symbolizers</title>", STYLE,
        f'<rect class="page" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>',
        *parts, f'<text class="quiet" x="{MARGIN}" y="{y}">{escape(caption)}</text>', "</svg>\n"])
