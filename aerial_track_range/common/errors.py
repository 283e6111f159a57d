"""The one exception that means "the input cannot be used", as opposed to a fault of ours."""

import re

# A message names the file first and the remedy last, and may quote a huge value in between.
_KEPT_AT_EACH_END = 450


class InputError(Exception):
    """Its message names the cause, and is shown to the user as one line of bounded length."""

    def __init__(self, message: str) -> None:
        if len(message) > 2 * _KEPT_AT_EACH_END + 5:
            message = f"{message[:_KEPT_AT_EACH_END]} ... {message[-_KEPT_AT_EACH_END:]}"
        super().__init__(re.sub(r"\s*\n\s*", " ", message))


class OtherTableError(InputError):
    """A CSV file has none of the headers that were looked for."""
