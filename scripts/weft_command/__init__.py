"""The weft command and the gdb script."""

from importlib import import_module
from types import ModuleType

VERSION = "0.1.0"


class Failure(Exception):
    """Ends a command with a message for the user."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def optional(module: str, option: str) -> ModuleType:
    """A library that only one option needs."""
    try:
        return import_module(module)
    except ImportError as error:
        package = "python3-" + module.partition(".")[0].replace("_", "-")
        raise Failure(f"{option} needs the package {package}") from error
