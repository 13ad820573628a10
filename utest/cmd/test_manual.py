"""The manual is complete and true, and no flag of stock's manual is missing."""

import os
import re
import shutil

import pytest
from harness import FIXTURES, ROOT, TRACE_CMD, manual, run
from harness.paths import STOCK_ROOT


def spelt_in(flag, text):
    return re.search(rf"(?<![\w-]){re.escape(flag)}(?![a-z0-9-])", text.replace("\\", ""))


def test_every_command_has_a_page_that_spells_all_its_options():
    overview = (manual.PAGES / "trace-cmd.1.md").read_text()
    missing = []
    for command in manual.commands():
        page = f"trace-cmd-{command}.1.md"
        missing += [f"{command} in trace-cmd(1)"] * (f"**{command}**" not in overview)
        if not (manual.PAGES / page).exists():
            missing.append(page)
            continue
        text = (manual.PAGES / page).read_text()
        for other in re.findall(r"(trace-cmd-[a-z-]+)\W*\(1\)", manual.section(page, "OPTIONS")):
            text += (manual.PAGES / f"{other}.1.md").read_text()
        common = ("-h", "--help", "--verbose")
        flags = [flag for flag in manual.options(command) if flag not in common]
        missing += [f"{command} {flag}" for flag in flags if not spelt_in(flag, text)]
        missing += [f"{command}: examples"] * (f"trace-cmd {command}" not in manual.examples(page))
    assert missing == []


@pytest.mark.parametrize(
    "page", [page for page in manual.command_pages() if manual.is_offline(manual.examples(page))]
)
def test_offline_examples_run(page, tmp_path):
    shutil.copy(FIXTURES / "demo.dat", "trace.dat")
    (tmp_path / ".bin").mkdir()
    (tmp_path / ".bin/trace-cmd").symlink_to(TRACE_CMD)
    run("bash", "-ec", manual.examples(page), env={"PATH": f"{tmp_path}/.bin:{os.environ['PATH']}"})


def test_every_command_and_flag_of_stocks_manual_is_there():
    assert manual.missing_from_stocks_manual(STOCK_ROOT) == []


def test_links_in_the_documents_lead_somewhere():
    documents = [ROOT / "README.md", *(ROOT / "Documentation").rglob("*.md")]
    broken = [
        f"{document.name}: {target}"
        for document in documents
        for target in re.findall(
            r"\]\(([\w./-]+\.\w+|[\w./-]+/)(?:#[\w-]+)?\)", document.read_text()
        )
        if not (document.parent / target).exists()
    ]
    assert broken == []


def test_manual_pages_have_no_tables():
    """go-md2man's tables outgrow the terminal, and break a row whose first cell is long."""
    pages = manual.PAGES.glob("*.md")
    assert [page.name for page in pages if re.search(r"^\|", page.read_text(), re.M)] == []
