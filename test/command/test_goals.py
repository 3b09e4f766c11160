"""Several goals in one parallel make."""

from .support import Case, run

# It only notes what it is asked to make, and dawdles over the library so that a rival would show.
COMPILER = """\
while [ $# -gt 0 ] && [ "$1" != -o ]; do shift; done
case $2 in
'') exit ;;
*/libweft.so) sleep 0.3 ;;
esac
echo "$2" >>"$0.log"
: >"$2"
"""


class Goals(Case):
    def test_each_file_is_made_once(self) -> None:
        root = self.scratch()
        build, compiler, log = root / "build", root / "cc", root / "cc.log"
        compiler.write_text(f'[ "$1" != -dumpmachine ] || exec uname -m\n{COMPILER}')
        settings = f"BUILD={build}", f"CC=sh {compiler}", f"DESTDIR={root}/staged", "ARGS=--help"
        # The second time, clean has something to remove. Without --help, bench would run.
        for goals in ["install", "bench"], ["clean", "all", "install", "bench"]:
            log.write_text("")
            self.output(run("make", "-j4", *settings, *goals))
            made = log.read_text().splitlines()
            self.assertIn(f"{build}/libweft.so", made)
            self.assertCountEqual(made, set(made))
            self.assertTrue((build / "libweft.so").exists())
