"""Text for a terminal."""

from collections.abc import Container, Sequence


def printable(text: str) -> str:
    """Names and paths are the program's, and must not drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def from_c(chars: bytes) -> str:
    return printable(chars.partition(b"\0")[0].decode(errors="replace"))


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def span(seconds: float) -> str:
    whole = int(seconds)
    if whole < 60:
        return f"{seconds:.1f}s"
    if whole < 3600:
        return f"{whole // 60}m{whole % 60:02}s"
    return f"{whole // 3600}h{whole // 60 % 60:02}m"


def duration(seconds: float) -> str:
    value, unit = seconds, "s"
    for smaller in "ms", "µs", "ns":
        if 0 < value < 1:
            value, unit = value * 1000, smaller
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def advice(mark: str, fact: str, remedy: str) -> str:
    return f"{mark} {fact}" + (f"\n{' ' * len(mark)} -> {remedy}" if remedy else "")


def table(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> str:
    """Columns are aligned to the right, but for those in `left`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[i]) if i in left else cell.rjust(widths[i])
            for i, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )
