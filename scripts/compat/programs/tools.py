"""Everyday commands that use threads."""

import random

from .case import Case, check, equal
from .data import text

GIT = "git", "-C", "repo", "-c", "user.name=weft", "-c", "user.email=weft@example.invalid"


def sort(case: Case) -> None:
    """sort wants 128K lines for each thread, so its threads stay few."""
    lines = [b"%07d\n" % i for i in range(2_200_000)]
    (case.dir / "want").write_bytes(b"".join(lines))
    random.Random(0).shuffle(lines)
    (case.dir / "data").write_bytes(b"".join(lines))
    case.run("sort", "--parallel=32", "-S", "1G", "-T", ".", "data", out="got")
    case.tool("cmp", "want", "got")


def git(case: Case) -> None:
    """Threaded grep, delta search and pack indexing, with fork and exec of subcommands."""
    case.threads = 256
    # An inherited GIT_DIR, as in a hook, would aim these commands at another repository.
    case.env = {name: value for name, value in case.env.items() if not name.startswith("GIT_")}
    case.env |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    case.tool("git", "init", "-q", "repo")
    data = text(2 << 20)
    for i in range(1500):
        (case.dir / f"repo/f{i}").write_bytes(data[i * 1000 : i * 1000 + 8000])
    case.tool(*GIT, "add", ".")
    case.tool(*GIT, "commit", "-qm", "files")

    grep = "grep", "-nE", "-e", "[a-f]{3}[0-9]{2}"
    want = case.tool(*GIT, *grep, "--threads=1", "HEAD")
    equal(case.run(*GIT, *grep, "--threads=256", "HEAD"), want, "grep output")

    case.run(*GIT, "repack", "-adfq", "--threads=64")
    (pack,) = case.dir.glob("repo/.git/objects/pack/*.pack")
    case.run(*GIT, "index-pack", "--threads=64", "-o", case.dir / "again.idx", pack)
    case.tool("cmp", "again.idx", pack.with_suffix(".idx"))
    case.tool(*GIT, "fsck", "--full", "--strict")
    check("in-pack: 1502\n" in case.tool(*GIT, "count-objects", "-v"), "the pack lacks objects")
