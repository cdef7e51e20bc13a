"""The exception that gdbg's failures become."""

from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """A failure that gdbg reports.

    `code` is TensorFlow's name for its kind, such as "InvalidArgument". `details` has whatever else is known, under the
    keys of the JSON object `error`: `node`, `origin`, `suggestions` and so on.
    """

    def __init__(self, message: str, code: str = "Unknown", details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.details = dict(details or {})
