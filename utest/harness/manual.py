"""Reading the command's help and its manual pages."""

import functools
import gzip
import re

import pytest

from .paths import ROOT
from .process import ours

PAGES = ROOT / "Documentation/man"

# The commands that touch no kernel and no network, and so may run outside a guest.
OFFLINE = set(
    "attach completion convert diff dump export help hist index keygen latency mem merge recover "
    "replay report split sql summary verify version".split()
)


def command_pages():
    return sorted(path.name for path in PAGES.glob("trace-cmd*.1.md"))


@functools.cache
def commands():
    return re.findall(r"^  ([a-z-]+)  ", ours("help").out, re.M)


@functools.cache
def options(command):
    """Each spelling in the command's help, and whether it is only there to be refused."""
    found = {}
    for line in ours("help", command).out.partition("\nExample:")[0].splitlines()[2:]:
        if match := re.match(r" +(-[^-\s])?(?:,? *(--[\w-]+))?", line):
            found |= dict.fromkeys(filter(None, match.groups()), "refused: " in line)
    return found


def section(page, title):
    parts = re.split(r"^# ([A-Z][A-Z ]+)\n", (PAGES / page).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2])).get(title, "")


def examples(page):
    """The page's runnable examples, as one script."""
    return "".join(re.findall(r"^```sh\n(.*?)^```", section(page, "EXAMPLES"), re.M | re.S))


def is_offline(script):
    used = set(re.findall(r"trace-cmd +(\S+)", script))
    return used <= OFFLINE and "/sys/" not in script and not re.search(r"replay.* -N", script)


def _stock_flags(page):
    """The flags that head the paragraphs of a page's OPTIONS section."""
    text = gzip.decompress(page.read_bytes()).decode()
    options = re.search(r'^\.SH "OPTIONS"(.*?)^\.SH', text, re.M | re.S)
    headings = re.findall(r"^\.PP\n(.*)", options[1], re.M) if options else []
    plain = [re.sub(r"\\f.|\\&", "", heading).replace("\\-", "-") for heading in headings]
    return {flag for line in plain for flag in re.findall(r"(?:^|[ /,])(--[\w-]+|-\w)", line)}


def missing_from_stocks_manual(root):
    """The commands and flags that we lack, of the pages installed under that root."""
    pages = sorted((root / "usr/share/man/man1").glob("trace-cmd-*.1.gz"))
    if not pages:
        pytest.skip("needs the manual pages of Debian's trace-cmd")
    compatibility = (ROOT / "Documentation/compatibility.md").read_text()
    missing, seen = [], 0
    for page in pages:
        command = page.name.removeprefix("trace-cmd-").removesuffix(".1.gz")
        if command not in commands():
            missing.append(command)
            continue
        known = options(command)
        for flag in sorted(_stock_flags(page)):
            seen += 1
            # A flag may be refused only where the compatibility page owns up to it.
            if flag not in known or (known[flag] and f"`{command} {flag}`" not in compatibility):
                missing.append(f"{command} {flag}")
    assert seen > 200
    return missing
