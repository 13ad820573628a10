"""Recording from the running kernel."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from types import TracebackType

from . import _native
from ._arguments import Names, Numbers, PathName, comma_list, encoded, several
from .errors import UsageError


class Recording:
    """A recording, which runs for the length of a `with` block. See record().

    Afterwards `events` and `lost` are counts, and `returncode` is the command's, as in subprocess.
    """

    def __init__(
        self,
        path: PathName,
        settings: list[tuple[str, str | None]],
        command: tuple[bytes, ...],
        recorder_cpus: str | None = None,
    ) -> None:
        self.path = os.fspath(path)
        self.events = 0
        self.lost = 0
        self.returncode: int | None = None
        self._settings = tuple(settings)
        self._command = command
        self._recorder_cpus = recorder_cpus
        self._stopped = threading.Event()
        self._recorder: _native.Recorder | None = None

    def __enter__(self) -> Recording:
        if self._recorder is not None:
            raise UsageError("this recording is already running")
        self._recorder = _native.record(
            os.fsencode(self.path), self._settings, self._command or None, self._recorder_cpus
        )
        self._stopped.clear()
        threading.Thread(target=self._watch, args=[self._recorder], daemon=True).start()
        return self

    def _watch(self, recorder: _native.Recorder) -> None:
        """The library's wait is deaf to Ctrl-C, so it is left to a thread of its own."""
        recorder.wait()
        self._stopped.set()

    def stop(self) -> None:
        """End the recording early, and its command. Any thread may call this."""
        if recorder := self._recorder:
            recorder.stop()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        assert self._recorder is not None
        try:
            if self._command and exception is None:
                self._stopped.wait()
        finally:
            recorder, self._recorder = self._recorder, None
            recorder.stop()
            self._stopped.wait()
            self.events, self.lost, status = recorder.finish()
            self.returncode = None if status is None else os.waitstatus_to_exitcode(status)


def record(
    path: PathName = "trace.dat",
    events: Names | Mapping[str, str | None] = (),
    *,
    purpose: Names = (),
    command: Sequence[PathName] | None = None,
    only_command: bool = False,
    pids: Numbers | None = None,
    children: bool = False,
    processes: int | str | Iterable[int | str] = (),
    cgroups: Names = (),
    tracer: str | None = None,
    functions: Names = (),
    graph_functions: Names = (),
    probes: Names = (),
    stacks: bool = False,
    options: Names = (),
    clock: str | None = None,
    buffer_size: int | str | None = None,
    instance: str | None = None,
    recorder_cpus: Numbers | None = None,
) -> Recording:
    """Record while a `with` block runs and, given a command, until that ends too.

    `events` are names as for `record -e`, or a dict from those to filters. The rest are that
    command's --for, -F, -P, -c, --process, --cgroup, -p, -l, -g, --probe, -T, -O, -C, -b, -B and
    --recorder-cpus. However the block ends, the file is finished and the kernel is left as it
    was found.
    """
    if isinstance(command, str | bytes):
        raise TypeError("the command is a list of words, not one string")
    values = {
        "buffer": instance,
        "purpose": purpose,
        "tracer": tracer,
        "function": functions,
        "graph_function": graph_functions,
        "probe": probes,
        "option": options,
        "clock": clock,
        "buffer_size": None if buffer_size is None else str(buffer_size),
        "pid": comma_list(pids),
        "process": map(str, several(processes)),
        "cgroup": cgroups,
    }
    switches = {"only_command": only_command, "children": children, "stacks": stacks}
    settings: list[tuple[str, str | None]] = [
        (key, value) for key, given in values.items() for value in several(given)
    ]
    settings += [(key, None) for key, on in switches.items() if on]
    filters = events if isinstance(events, Mapping) else dict.fromkeys(several(events))
    for event, filter in filters.items():
        settings += [("event", event), ("filter", filter)] if filter else [("event", event)]
    words = encoded([os.fspath(word) for word in command or ()])
    return Recording(path, settings, words, comma_list(recorder_cpus))
