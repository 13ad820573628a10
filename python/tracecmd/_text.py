"""A trace's text, made safe for terminals and spreadsheets as the command makes it."""

from __future__ import annotations

import re

_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\"}


def _escape(found: re.Match[str]) -> str:
    data = found[0].encode(errors="surrogateescape")
    return _NAMED.get(found[0]) or "".join(f"\\x{byte:02x}" for byte in data)


def printable(text: str) -> str:
    """With C escapes for control characters, other than tabs and line breaks."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]", _escape, text)


def csv_text(text: str) -> str:
    """On one line, and never taken for a formula."""
    quote = "'" * text.lstrip(" ").startswith(("=", "+", "-", "@"))
    return quote + re.sub(r"[\x00-\x1f\\\x7f-\x9f]", _escape, text)
