"""The one exception that means "the input cannot be used", as opposed to a fault of ours."""


class InputError(Exception):
    """Its message names the cause and is shown to the user as it stands."""


class OtherTableError(InputError):
    """A CSV file has none of the headers that were looked for."""
