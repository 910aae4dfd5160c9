"""A shift in CIELAB, in the words of a glaze technician."""

from collections.abc import Iterable

_WORDS = ("darker", "lighter"), ("greener", "redder"), ("bluer", "yellower")


def shift_words(shift: Iterable[float]) -> str:
    """Such as "0.8 darker, 0.3 yellower": the largest first, without what is small beside it."""
    parts = sorted(((abs(v), words[int(v > 0)]) for v, words in zip(shift, _WORDS, strict=True)), reverse=True)
    least = max(0.05, 0.15 * parts[0][0])
    return ", ".join(f"{size:.1f} {word}" for size, word in parts if size > least) or "no shift"
