"""Compressors with large pools of workers. A native decompressor checks what each wrote."""

from .case import Case
from .data import text


def unpack_both_ways(case: Case, native: list[str], tested: list[str]) -> None:
    case.tool(*native, out="native")
    case.tool("cmp", "data", "native")
    case.run(*tested, out="back")
    case.tool("cmp", "data", "back")


def pigz(case: Case) -> None:
    case.threads = 256
    (case.dir / "data").write_bytes(text(24 << 20))
    case.run("pigz", "-9", "-p", 256, "-b", 32, "-k", "data")
    unpack_both_ways(case, ["gzip", "-dc", "data.gz"], ["pigz", "-dc", "data.gz"])


def xz(case: Case) -> None:
    case.threads = 128  # xz adds a thread only while all are busy, so it may not reach 256
    (case.dir / "data").write_bytes(text(16 << 20))
    case.run("xz", "-T256", "--block-size=64KiB", "--lzma2=preset=6e,dict=64KiB", "-k", "data")
    unpack_both_ways(case, ["xz", "-T1", "-dc", "data.xz"], ["xz", "-T256", "-dc", "data.xz"])


def zstd(case: Case) -> None:
    case.threads = 200
    (case.dir / "data").write_bytes(text(8 << 20) * 8)
    case.run("zstd", "-q", "-7", "-T200", "-B512K", "--zstd=wlog=18", "data")
    unpack_both_ways(case, ["zstd", "-dc", "data.zst"], ["zstd", "-dc", "data.zst"])
