"""What one request may hold."""

from fakehin.errors import UserError

MAX_BODY_BYTES, MAX_UNPACKED_BYTES = 16_000_000, 64_000_000
MAX_ROWS, MAX_EXPLAINED_ROWS, MAX_COLUMNS, MAX_MATCHES = 20_000, 1000, 500, 20
MAX_CONNECTIONS = 256
SMALL_BYTES, SMALL_ROWS = 100_000, 20
"""A request within both never waits for a larger one."""


class TooLarge(UserError):
    def __init__(self, source: str, limit: str) -> None:
        super().__init__(
            f"{source} has over {limit}, which is the most that this server takes at once. "
            "Send it in parts, or use the command line."
        )
