"""The weft command and the gdb script."""

VERSION = "0.1.0"


class Failure(Exception):
    """Ends a command with a message for the user."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
