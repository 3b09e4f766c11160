"""Throughput, latency and errors, from what a benchmark prints."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from statistics import mean

NUMBER = r"(?P<value>\d+(?:\.\d+)?)"
SCALES = {"": 1, "k": 1e3, "M": 1e6, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60}


@dataclass(frozen=True)
class Tool:
    """Patterns with a group `value`, and perhaps its `unit`, the `seconds` that it took, and the
    `rank` of a percentile. A latency is in milliseconds and the 99th unless they say otherwise."""

    throughput: str
    latency: str | None
    errors: str | None  # Every number in its group is a count of errors.
    combine: Callable[[Iterable[float]], float] = mean


TOOLS = {
    "sysbench": Tool(
        rf"total time: +(?P<seconds>[\d.]+)s\n +total number of events: +{NUMBER}",
        rf"(?P<rank>95|99)th percentile: +{NUMBER}",
        None,  # It exits at any error but those that it was told to ignore.
    ),
    "wrk": Tool(
        rf"^Requests/sec: +{NUMBER}",
        rf"^ +99(?:\.0+)?% +{NUMBER}(?P<unit>us|ms|s|m)\b",
        r"(?:Socket errors|Non-2xx or 3xx responses):(.*)",
    ),
    "ab": Tool(
        rf"^Requests per second: +{NUMBER}",
        rf"^ +99% +{NUMBER}$",
        r"^(?:Failed requests|Non-2xx responses|Write errors):(.*)",
    ),
    "redis-benchmark": Tool(
        rf"{NUMBER} requests per second",
        rf"p95 +p99 +max\n(?: +[\d.]+){{4}} +{NUMBER}",
        None,  # It exits at the first.
    ),
    "fio": Tool(
        rf"^ +(?:read|write|trim): IOPS={NUMBER}(?P<unit>[kM]?)",
        rf"lat percentiles \((?P<unit>[num]s)ec\):(?:\n +\|.*)*?\n +\|.*?99\.00th=\[ *{NUMBER}",
        r"\): err= *(\d+)",
        combine=sum,  # Its jobs run side by side.
    ),
    "pgbench": Tool(rf"^tps = {NUMBER}", None, r"^number of failed transactions: (\d+)"),
}


@dataclass(frozen=True)
class Metric:
    """A figure that the user names. The pattern's one group is the number."""

    is_higher_better: bool
    pattern: re.Pattern[str]


def parse_metric(text: str) -> Metric:
    direction, _, source = text.partition(":")
    if direction not in ("higher", "lower"):
        raise ValueError("it must start with higher: or lower:")
    try:
        pattern = re.compile(source, re.MULTILINE)
    except re.error as error:
        raise ValueError(f"its pattern is wrong: {error}") from error
    if pattern.groups != 1:
        raise ValueError("its pattern needs one group in parentheses, around the number")
    return Metric(direction == "higher", pattern)


def names_a_tool(command: list[str]) -> bool:
    return any(PurePath(word).name in TOOLS for part in command for word in part.split())


def value_of(match: re.Match[str], unit: str) -> float:
    groups = match.groupdict()
    seconds = float(groups.get("seconds") or 1)
    return float(groups["value"]) * SCALES[groups.get("unit") or unit] / seconds if seconds else 0


def read_tool(tool: Tool, output: str) -> dict[str, float]:
    def find(pattern: str | None) -> list[re.Match[str]]:
        return list(re.finditer(pattern, output, re.MULTILINE)) if pattern else []

    if not (rates := find(tool.throughput)):
        return {}
    counts = [count for match in find(tool.errors) for count in re.findall(r"\d+", match[1])]
    figures = {
        "throughput": tool.combine(value_of(match, "") for match in rates),
        "errors": sum(map(float, counts)),
    }
    for match in find(tool.latency):
        name = f"p{match.groupdict().get('rank') or 99}_seconds"
        figures[name] = max(figures.get(name, 0), value_of(match, "ms"))
    return figures


def read(output: str, metric: Metric | None) -> dict[str, float]:
    """The figures of the first tool whose report this is, and the metric's last value."""
    figures: dict[str, float] = next(
        filter(None, (read_tool(tool, output) for tool in TOOLS.values())), {}
    )
    for text in metric.pattern.findall(output) if metric else ():
        if re.fullmatch(r"\d[\d,]*(\.\d+)?([eE][-+]?\d+)?", text):
            figures["metric"] = float(text.replace(",", ""))
    return figures
