"""The Open POSIX Test Suite."""

import re
from pathlib import Path

from ..host import need, step
from .cache import build
from .runner import Test

APT = Path("/etc/apt")


def unpack(work: Path) -> None:
    """Debian's binary package holds only a log, so this takes the source package, through a
    private copy of the system's apt sources with deb turned into deb-src."""
    need("dpkg-dev")
    for directory in ("sources", "lists/partial"):
        (work / directory).mkdir(parents=True)
    for path in [*APT.glob("sources.list"), *APT.glob("sources.list.d/*")]:
        if path.suffix in (".list", ".sources"):
            text = re.sub(r"(?m)^(Types: *)?deb( deb-src)?(?=\s)", r"\1deb-src", path.read_text())
            (work / "sources" / path.name).write_text(text)
    apt = [
        "apt-get",
        "-oDir::Etc::SourceList=/dev/null",
        f"-oDir::Etc::SourceParts={work}/sources",
        f"-oDir::State::Lists={work}/lists",
        f"-oDir::Cache={work}",
    ]
    step(*apt, "update")
    step(*apt, "source", "--download-only", "posixtestsuite", cwd=work)
    step("dpkg-source", "-x", *work.glob("*.dsc"), "src", cwd=work)


def describe(name: str, root: Path) -> Test:
    test = Test(f"posix/{name}", [str(root / name)])
    if name == "sigaltstack/9-1":
        test.cwd = str(root)  # it executes its second half by a relative path
    return test


def prepare(names: list[str]) -> list[Test]:
    need("gcc", "make", "libc6-dev")
    root = build("posix", names, unpack)
    return [describe(name, root) for name in names]
