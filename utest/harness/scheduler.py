"""A simulated machine, whose tasks' true states and system calls are known."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

from .scenes import START, Scene

STATES = {"runnable": 256, "sleeping": 1, "blocked": 2, "idle": 128, "dead": 16}


@dataclass(eq=False)
class Task:
    pid: int
    name: str
    state: str = "sleeping"
    in_call_since: int | None = None
    # (ns, state): each lasts until the next.
    history: list = field(default_factory=list)
    calls: set = field(default_factory=set)

    def state_at(self, ts):
        return [state for since, state in self.history if since <= ts][-1]

    def was_only(self, state, start, end):
        return self.state_at(start) == state and not any(start < t < end for t, _ in self.history)


class Machine:
    """Random but lawful scheduling, with births, deaths and reused pids."""

    def __init__(self, seed, steps=1500, cpus=3, wakes=("sched_waking", "sched_wakeup")):
        self.rng, self.wakes, self.cpus = random.Random(seed), wakes, cpus
        self.us, self.events, self.tasks = 0, [], []
        self.running = [None] * cpus
        self.free_pids = list(range(20, 32))
        for _ in range(6):
            self._enter(self._new_task(), "sleeping")
        for _ in range(steps):
            self._step(self.rng.randrange(cpus))

    @property
    def ts(self):
        return START + self.us * 1000

    def _new_task(self):
        self.tasks.append(Task(self.free_pids.pop(0), f"t{len(self.tasks)}"))
        return self.tasks[-1]

    def _enter(self, task, state):
        task.state = "sleeping" if state == "idle" else state
        task.history.append((self.ts, task.state))

    def _log(self, cpu, event, **values):
        self.us += self.rng.randrange(1, 50)
        current = self.running[cpu]
        self.events.append((self.us, cpu, event, current.pid if current else 0, values))

    def _pick(self, *states):
        fit = [task for task in self.tasks if task.state in states]
        return self.rng.choice(fit) if fit else None

    def _wake(self, cpu, task, events):
        for event in events:
            self._log(cpu, event, comm=task.name, pid_=task.pid, target_cpu=cpu)
            if event == events[0]:
                self._enter(task, "runnable")

    def _switch(self, cpu):
        prev, following = self.running[cpu], self._pick("runnable")
        if not prev and not following:
            return
        state = self.rng.choices(list(STATES), [3, 4, 2, 1, len(self.free_pids) < 8])[0]
        sides = [(task.name, task.pid) if task else ("swapper", 0) for task in (prev, following)]
        self._log(cpu, "sched_switch", sides=sides, state=STATES[state] if prev else 0)
        self.running[cpu] = following
        if following:
            self._enter(following, "running")
        if prev:
            self._enter(prev, state)
        if prev and state == "dead":
            self.free_pids.append(prev.pid)

    def _step(self, cpu):
        current, choice = self.running[cpu], self.rng.random()
        if choice < 0.35:
            self._switch(cpu)
        elif choice < 0.6 and (task := self._pick("sleeping", "blocked")):
            self._wake(cpu, task, self.wakes)
        elif choice < 0.65 and current and self.free_pids:
            self._wake(cpu, self._new_task(), ["sched_wakeup_new"])
        elif current and current.in_call_since:
            self._log(cpu, "sys_exit", id=1)
            current.calls.add((current.in_call_since, self.ts))
            current.in_call_since = None
        elif current:
            self._log(cpu, "sys_enter", id=1)
            current.in_call_since = self.ts

    def scene(self, drop=lambda index: False, marks_losses=True):
        scene = Scene(cpus=self.cpus)
        for index, (us, cpu, event, pid, values) in enumerate(self.events):
            if drop(index):
                if marks_losses:
                    scene.lose(cpu)
            elif event == "sched_switch":
                scene.switch(cpu, START + us * 1000, *values["sides"], values["state"])
            else:
                scene.at(us, event, pid=pid, cpu=cpu, **values)
        # A loss shows only if its CPU records something more.
        for cpu, task in enumerate(self.running):
            scene.at(self.us + 1, "step", pid=task.pid if task else 0, cpu=cpu)
        return scene

    def owner(self, pid, ts):
        """The task that had the pid at that time."""
        return [t for t in self.tasks if t.pid == pid and t.history[0][0] <= ts][-1]

    def totals(self, task, start, end):
        times, points = defaultdict(int), [*task.history, (end, None)]
        for (since, state), (until, _) in zip(points, points[1:]):
            times[state] += max(min(until, end) - max(since, start), 0)
        return times
