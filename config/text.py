"""Users' text, on its way to a terminal or a label."""

import re

# Controls, line breaks, bytes that were no UTF-8, and the marks that turn the text after them round.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """On one line, with each character that a terminal would obey written out, as in \\x1b."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))
