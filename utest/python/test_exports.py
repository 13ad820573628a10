"""The library's own calls are public exactly if the manual shows them."""

import re

from harness import abi
from harness.paths import ROOT


def test_every_exported_call_is_in_a_manual_page_and_the_reverse():
    pages = "".join(page.read_text() for page in ROOT.glob("Documentation/man/libtracecmd*.3.md"))
    shown = set(re.findall(r"\b(tcmd_\w+)(?:\*\*)?\(", pages))
    exported = set(re.findall(r"symbol (tcmd_\w+)", "\n".join(abi.exported())))
    assert shown and exported == shown
