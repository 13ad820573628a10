"""The parts that workers read."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from typing import NamedTuple

from . import _native
from ._arguments import Time
from ._files import copy_path
from ._trace import Trace


class Machine(NamedTuple):
    name: str
    host: str
    # What the model of its recording alone calls it.
    modelled_as: str


@dataclass(frozen=True)
class Part:
    """A file, or a time window of one, and the events wanted from it."""

    path: str
    filter: tuple[str, ...] = ()
    start: Time | None = None
    end: Time | None = None
    threads: int = 0
    # By buffer, once the file has been identified.
    machines: tuple[tuple[str, Machine], ...] = ()
    # What has been read of a pipe.
    piped: _native.Reader | None = None

    @property
    def key(self) -> str:
        """A name for the part that sorts a file's parts by time."""
        return f"{hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]}-{self.start or 0:0>20}"

    def open(self, salvage: bool = False) -> Trace:
        path = copy_path(self.piped) if self.piped else self.path
        trace = Trace(
            path, self.filter, start=self.start, end=self.end, salvage=salvage, threads=self.threads
        )
        trace.path = self.path
        return trace
