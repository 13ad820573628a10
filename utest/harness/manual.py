"""Reading the command's help and its manual pages."""

import functools
import re

from .paths import ROOT
from .process import ours

PAGES = ROOT / "Documentation/man"

# The commands that touch no kernel and no network, and so may run outside a guest.
OFFLINE = set(
    "attach completion convert dump export help hist index keygen latency mem merge recover "
    "replay report split summary verify version".split()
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
