"""The read position on each CPU that upstream's Python calls move."""

from __future__ import annotations

import heapq

from . import _native
from ._native import Event


class Positions:
    def __init__(self, reader: _native.Reader, cpus: int) -> None:
        self._input = reader.upstream(reader.fileno())
        self._heads = [self._input.read(cpu) for cpu in range(cpus)]
        # The (time, CPU) of each head, or None once a CPU has been moved alone.
        self._heap: list[tuple[int, int]] | None = None

    def met_damage(self) -> bool:
        return self._input.met_damage()

    def peek(self, cpu: int) -> Event | None:
        return self._heads[cpu] if 0 <= cpu < len(self._heads) else None

    def _leave(self, event: Event | None) -> Event | None:
        if event is not None:
            self._heads[event.cpu] = self._input.read(event.cpu)
            self._heap = None
        return event

    def read(self, cpu: int) -> Event | None:
        return self._leave(self.peek(cpu))

    def read_at(self, offset: int) -> Event | None:
        return self._leave(self._input.read_at(offset))

    def read_next(self) -> Event | None:
        if self._heap is None:
            self._heap = sorted((head.ts, head.cpu) for head in self._heads if head is not None)
        if not self._heap:
            return None
        cpu = self._heap[0][1]
        event, following = self._heads[cpu], self._input.read(cpu)
        self._heads[cpu] = following
        if following is None:
            heapq.heappop(self._heap)
        else:
            heapq.heapreplace(self._heap, (following.ts, cpu))
        return event
