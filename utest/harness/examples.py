"""The examples in the documentation."""

import re

from .paths import ROOT


def code_blocks(page, language):
    """The fenced blocks of that language in Documentation/PAGE, of which there must be some."""
    text = (ROOT / "Documentation" / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language} example"
    return blocks
