"""weft stats."""

import json
from argparse import Namespace
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import accumulate

from . import counters, optional, process, text
from .counters import COUNTERS
from .layout import Layout
from .threads import Table

BAR_WIDTH = 40
GAUGES = {
    "procs": "GOMAXPROCS",
    "processors": "processors that the process may use",
    "threads": "the program's threads",
    "kernel_threads": "kernel threads, weft's own included",
}
DELAY = "time from being ready to running, estimated from samples"


@dataclass
class Bucket:
    up_to_seconds: float | None
    count: int


@dataclass
class Stats:
    pid: int
    gauges: dict[str, int]
    counters: dict[str, int]
    delay_seconds: float
    delay_histogram: list[Bucket]
    bound_threads: dict[str, int]


def read(pid: int, layout: Layout) -> Stats:
    ms, table = list(counters.every_m(layout)), Table(layout)
    counts, causes = counters.read(layout, ms), counters.cause_names(layout)
    *bounded, beyond = counters.delay_buckets(ms)
    rows = zip(table.ids, table.column("reasons"), table.column("cause"), strict=True)
    bound = Counter(causes[cause] for tid, reasons, cause in rows if tid and reasons)
    return Stats(
        pid,
        {
            "procs": counts["procs"],
            "processors": layout.fetch("sched.processors"),
            "threads": len(table.rows),
            "kernel_threads": sum(bool(m["tid"]) for m in ms),
        },
        {name: counts[name] for name in COUNTERS},
        counts["delay_ns"] / 1e9,
        [*(Bucket(2**n / 1e6, count) for n, count in enumerate(bounded)), Bucket(None, beyond)],
        dict(bound.most_common()),
    )


def draw_histogram(buckets: list[Bucket]) -> str:
    used = [i for i, bucket in enumerate(buckets) if bucket.count]
    most, total = max(b.count for b in buckets), sum(b.count for b in buckets)
    rows = []
    for bucket in buckets[used[0] : used[-1] + 1] if used else []:
        bound = f"<= {text.duration(bucket.up_to_seconds)}" if bucket.up_to_seconds else "longer"
        bar = "#" * round(BAR_WIDTH * bucket.count / most)
        rows.append(["", bound, f"{bucket.count:,}", f"{bucket.count / total:.1%}", bar])
    return text.table(rows, left=[4]) or "  none timed yet"


def as_text(stats: Stats) -> str:
    rows = [[name, f"{value:,}", GAUGES[name]] for name, value in stats.gauges.items()]
    rows += [[name, f"{value:,}", COUNTERS[name][1]] for name, value in stats.counters.items()]
    bound = [["", cause, f"{count:,}"] for cause, count in stats.bound_threads.items()]
    return (
        f"{text.table(rows, left=[0, 2])}\n\n"
        f"Scheduling delay, {text.duration(stats.delay_seconds)} in all:\n"
        f"{draw_histogram(stats.delay_histogram)}\n\n"
        f"Bound threads, by cause:\n{text.table(bound, left=[1]) or '  none'}\n"
    )


def as_prometheus(stats: Stats) -> str:
    client = optional("prometheus_client", "--prometheus")
    core = optional("prometheus_client.core", "--prometheus")
    families = [core.GaugeMetricFamily(f"weft_{n}", GAUGES[n], v) for n, v in stats.gauges.items()]
    for name, value in stats.counters.items():
        families.append(core.CounterMetricFamily(f"weft_{name}", COUNTERS[name][1], value))
    bounds = [str(bucket.up_to_seconds or "+Inf") for bucket in stats.delay_histogram]
    below = accumulate(bucket.count for bucket in stats.delay_histogram)
    buckets = list(zip(bounds, below, strict=True))
    name = "weft_scheduling_delay_seconds"
    families.append(core.HistogramMetricFamily(name, DELAY, buckets, stats.delay_seconds))
    bound = core.GaugeMetricFamily("weft_bound_threads", "bound threads", labels=["cause"])
    for cause, count in stats.bound_threads.items():
        bound.add_metric([cause], count)
    return str(client.generate_latest(Namespace(collect=lambda: [*families, bound])).decode())


def main(options: Namespace) -> int:
    with process.attached(options.pid) as layout:
        stats = read(options.pid, layout)
    if options.json:
        print(json.dumps(asdict(stats), indent=2))
    else:
        print(as_prometheus(stats) if options.prometheus else as_text(stats), end="")
    return 0
