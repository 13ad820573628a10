"""The manual's examples that need a kernel."""

import pytest
from harness import manual

PAGES = [page for page in manual.command_pages() if not manual.is_offline(manual.examples(page))]


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.long
def test_live_examples_run(guest, page):
    prepare = "mkdir -p /var/lib; cp $ROOT/utest/fixtures/demo.dat trace.dat"
    guest.run(f"{prepare}\n{manual.examples(page)}")
