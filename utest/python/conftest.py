"""Makes the built package importable, here and in the programs that tests start."""

import os
import sys

from harness.paths import BUILD

sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")])
)
