"""The page that weft compare --html writes. Each picture is a document of its own inside it, so
its styles and scripts reach nothing else."""

import base64
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

from . import VERSION, Failure, optional, report, shifts
from .report import Outcome
from .shifts import Profiled
from .verdict import Side

WIDTH = 1100
DEBIAN_FLAME_GRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
KERNEL_COLOUR, WEFT_COLOUR = "#6b7280", "#2563eb"


def flame_graph_script() -> str:
    return shutil.which("flamegraph.pl") or DEBIAN_FLAME_GRAPH


def check_tools(has_profiles: bool) -> None:
    for module in "jinja2", "pygal":
        optional(module, "--html")
    if has_profiles and not os.path.exists(flame_graph_script()):
        raise Failure("flame graphs need the package libdevel-nytprof-perl, for flamegraph.pl")


def draw_flames(run: Profiled) -> dict[str, str] | None:
    """Threads that share a name are merged, or a pool would be a comb of slivers."""
    if not (folded := run.profile.by_name().folded()):
        return None
    folded = re.sub(r"['\\]", "?", folded)  # The script puts names in JavaScript's quotes.
    command = ["perl", flame_graph_script(), "--hash", "--minwidth=0.5", f"--width={WIDTH}"]
    command.append(f"--title={run.side}")
    drawn = subprocess.run(
        command, input=folded, capture_output=True, encoding="utf-8", errors="replace"
    )
    if not (svg := re.search(r'<svg [^>]*height="(\d+).*', drawn.stdout, re.DOTALL)):
        raise Failure(f"flamegraph.pl failed: {drawn.stderr.strip()}")
    return {"document": f'<!DOCTYPE html><body style="margin: 0">{svg[0]}', "height": svg[1]}


def embed(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def new_chart(figure: str, sides: list[Side], **settings: object) -> Any:  # noqa: ANN401
    pygal = optional("pygal", "--html")
    label, unit, _ = report.ROWS[figure]
    style = pygal.style.Style(
        background="white",
        plot_background="white",
        font_family="sans-serif",
        colors=(KERNEL_COLOUR, WEFT_COLOUR),
        opacity=1,
        **dict.fromkeys(("label_font_size", "major_label_font_size", "title_font_size"), 13),
    )
    highest = max(value for side in sides for value in side.values(figure)) / unit
    return pygal.Line(
        js=[],
        style=style,
        width=WIDTH // 2,
        height=340,
        y_title=label,
        range=(0, 1.08 * highest or 1),
        max_scale=6,
        value_formatter="{:,.10g}".format,
        legend_at_bottom=True,
        truncate_legend=-1,
        **settings,
    )


def draw_runs(figure: str, kernel: Side, best: Side) -> str:
    chart = new_chart(figure, [kernel, best], x_title="run", stroke=False, dots_size=5)
    chart.x_labels = [str(run + 1) for run in range(len(kernel.trials))]
    for side in kernel, best:
        chart.add(side.name, [value / report.ROWS[figure][1] for value in side.values(figure)])
    return embed(chart.render())


def draw_curve(figure: str, sides: list[Side]) -> str:
    """Medians, each with the range of its runs."""
    kernel, *wefts = sides
    wefts.sort(key=lambda side: side.procs or 0)
    chart, unit = new_chart(figure, sides, x_title="GOMAXPROCS"), report.ROWS[figure][1]
    chart.x_labels = [str(side.procs) for side in wefts]
    chart.add(kernel.name, [kernel.median(figure) / unit] * len(wefts), show_dots=False)
    points = []
    for side in wefts:
        low, high = min(side.values(figure)) / unit, max(side.values(figure)) / unit
        points.append({"value": side.median(figure) / unit, "ci": {"low": low, "high": high}})
    chart.add("weft", points)
    return embed(chart.render())


def list_runs(figure: str, sides: list[Side]) -> list[list[str]]:
    label, unit, form = report.ROWS[figure]
    rows = [[label, *(f"run {run + 1}" for run in range(len(sides[0].trials)))]]
    for side in sides:
        values = (trial.figures.get(figure) for trial in side.trials)
        rows.append([side.name, *("-" if it is None else f"{it / unit:{form}}" for it in values)])
    return rows


def render(outcome: Outcome) -> str:
    sides, best, goal = outcome.sides, outcome.best, outcome.goal.figure
    shared = report.shared_figures(sides)
    others = [it for it in ("p99_seconds", "p95_seconds", "cpu_seconds") if it in shared]
    figures = [goal, *others[:1]] if best else []
    template = optional("jinja2", "--html").Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True
    )
    return str(
        template.render(
            outcome=outcome,
            version=VERSION,
            width=WIDTH,
            command=shlex.join(outcome.plan.command),
            medians=report.cells(sides),
            legend=report.legend(outcome.goal),
            runs=list_runs(goal, sides),
            run_charts=[draw_runs(figure, sides[0], best) for figure in figures if best],
            curves=[draw_curve(figure, sides) for figure in figures if len(sides) > 2],
            shifts=outcome.shifts and shifts.cells(outcome.shifts),
            flames=list(filter(None, map(draw_flames, outcome.profiles))),
        )
    )
