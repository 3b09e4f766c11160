"""A file that the user asked for. It is checked before the work, and replaced only after it."""

import os

from . import Failure


def check(path: str) -> None:
    place = path if os.path.exists(path) else os.path.dirname(path) or "."
    if os.path.isdir(path) or not os.access(place, os.W_OK):
        raise Failure(f"cannot write {path}")


def write(path: str, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from error
