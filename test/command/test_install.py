"""make install, make uninstall, the package and the man page."""

import re
from pathlib import Path

from .support import BUILD, PREFIX, SUBJECT, Case, run, weft


def files_in(root: Path) -> list[Path]:
    return [path for path in root.rglob("*") if path.is_symlink() or not path.is_dir()]


class Install(Case):
    def make(self, *arguments: str) -> None:
        self.output(run("make", f"BUILD={BUILD}", *arguments))

    def check_works(self, prefix: Path) -> None:
        result = run(prefix / "bin/weft", "run", "--stats", "--no-children", SUBJECT)
        self.assertIn("weft: pid=", result.stderr)
        self.assertIn(f"ran on {prefix}/lib/", run(prefix / "bin/weft", "doctor").stdout)
        page = self.scratch() / "page.html"
        self.output(run(prefix / "bin/weft", "compare", "-n", "1", "--html", page, SUBJECT))
        self.assertIn("<h1", page.read_text())
        for path in files_in(prefix):
            self.assertTrue(path.exists() and path.resolve().is_relative_to(prefix), path)

    def test_install_and_uninstall(self) -> None:
        root = self.scratch()
        places = f"DESTDIR={root}", "PREFIX=/opt/weft"
        self.make("install", *places)
        self.check_works(root / "opt/weft")
        self.make("uninstall", *places)
        self.assertEqual(files_in(root), [])

    def test_package(self) -> None:
        self.make("deb")
        machine = self.output(run("dpkg", "--print-architecture")).strip()
        package = BUILD / f"weft_{weft('--version').stdout.split()[1]}_{machine}.deb"
        depends = self.output(run("dpkg-deb", "--field", package, "Depends"))
        for needed in "libc6", "libffi", "python3":
            self.assertIn(needed, depends)
        root = self.scratch()
        self.output(run("dpkg-deb", "--extract", package, root))
        self.check_works(root / "usr")
        self.assertTrue((root / "usr/share/gdb/auto-load/usr/lib/libweft.so-gdb.py").is_file())

    def test_man_page_has_every_option(self) -> None:
        result = run("man", "--warnings", "-l", PREFIX / "share/man/man1/weft.1", LC_ALL="C")
        self.assertEqual(result.stderr, "")
        actions = re.findall(r"^    (\w+) ", weft("--help").stdout, re.MULTILINE)
        self.assertIn("top", actions)
        for action in actions:
            self.assertIn(f"weft {action}\n", result.stdout)
            for option in re.findall(r"--[a-z-]+", weft(action, "--help").stdout):
                self.assertIn(option, result.stdout)
