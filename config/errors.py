"""The error that is shown to a person as one sentence, with no traceback."""


class InputError(Exception):
    """Something that the user gave cannot be used. The message names the thing, the cause and the cure."""
