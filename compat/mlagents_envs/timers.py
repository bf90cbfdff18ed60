"""Nested timers and gauges for a script's own use, kept per thread."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

TIMER_FORMAT_VERSION = "0.1.0"


@dataclass
class TimerNode:
    children: dict[str, TimerNode] = field(default_factory=dict)
    total: float = 0.0
    count: int = 0
    is_parallel: bool = False

    def get_child(self, name: str) -> TimerNode:
        return self.children.get(name) or self.children.setdefault(name, TimerNode())

    def add_time(self, elapsed: float) -> None:
        self.total, self.count = self.total + elapsed, self.count + 1

    def merge(self, other: TimerNode, root_name: str | None = None, is_parallel: bool = True) -> None:
        """Adds `other` to this node or, with `root_name`, to that child."""
        into = self.get_child(root_name) if root_name else self
        into.total, into.count = into.total + other.total, into.count + other.count
        into.is_parallel |= is_parallel
        for name, child in other.children.items():
            into.merge(child, name, is_parallel)

    def as_dict(self) -> dict[str, Any]:
        own = self.total - sum(child.total for child in self.children.values())
        children = {name: child.as_dict() for name, child in self.children.items()}
        optional = {"is_parallel": self.is_parallel, "children": children}
        return {"total": self.total, "count": self.count, "self": max(own, 0.0), **_filled(optional)}


class GaugeNode:
    def __init__(self, value: float) -> None:
        self.value = self.min_value = self.max_value = value
        self.count, self._set_at = 1, time.time()

    def update(self, new_value: float) -> None:
        self.merge(GaugeNode(new_value))

    def merge(self, other: GaugeNode) -> None:
        if other._set_at >= self._set_at:
            self.value, self._set_at = other.value, other._set_at
        self.min_value, self.max_value = min(self.min_value, other.min_value), max(self.max_value, other.max_value)
        self.count += other.count

    def as_dict(self) -> dict[str, float]:
        return {"value": self.value, "min": self.min_value, "max": self.max_value, "count": self.count}


class TimerStack:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.root, self.start_time = TimerNode(), time.perf_counter()
        self.stack = [self.root]
        self.gauges: dict[str, GaugeNode] = {}
        self.metadata = {
            "timer_format_version": TIMER_FORMAT_VERSION,
            "start_time_seconds": str(int(time.time())),
            "python_version": sys.version,
            "command_line_arguments": " ".join(sys.argv),
        }

    def push(self, name: str) -> TimerNode:
        self.stack.append(self.stack[-1].get_child(name))
        return self.stack[-1]

    def pop(self) -> None:
        del self.stack[max(len(self.stack) - 1, 1) :]  # A reset inside a timer leaves only the root.

    def get_root(self) -> TimerNode:
        self.root.total, self.root.count = time.perf_counter() - self.start_time, 1
        return self.root

    def get_timing_tree(self, node: TimerNode | None = None) -> dict[str, Any]:
        if node:
            return node.as_dict()
        gauges = {name: gauge.as_dict() for name, gauge in self.gauges.items()}
        metadata = self.metadata | {"end_time_seconds": str(int(time.time()))}
        return {"name": "root", **_filled({"gauges": gauges, "metadata": metadata}), **self.get_root().as_dict()}

    def set_gauge(self, name: str, value: float) -> None:
        if not math.isnan(value):
            merge_gauges({name: GaugeNode(value)}, self)

    def add_metadata(self, key: str, value: str) -> None:
        self.metadata[key] = value


def _filled(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


_stacks: dict[int | None, TimerStack] = {}


def _get_thread_timer() -> TimerStack:
    thread = threading.get_ident()
    return _stacks.get(thread) or _stacks.setdefault(thread, TimerStack())


def get_timer_stack_for_thread(t: threading.Thread) -> TimerStack | None:
    return _stacks.get(t.ident)


@contextmanager
def hierarchical_timer(name: str, timer_stack: TimerStack | None = None) -> Iterator[TimerNode]:
    stack = timer_stack or _get_thread_timer()
    node, started = stack.push(name), time.perf_counter()
    try:
        yield node
    finally:
        node.add_time(time.perf_counter() - started)
        stack.pop()


def timed(func: Callable[..., Any]) -> Callable[..., Any]:
    return hierarchical_timer(func.__qualname__)(func)


def set_gauge(name: str, value: float, timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _get_thread_timer()).set_gauge(name, value)


def merge_gauges(gauges: Mapping[str, GaugeNode], timer_stack: TimerStack | None = None) -> None:
    kept = (timer_stack or _get_thread_timer()).gauges
    for name, gauge in gauges.items():
        if kept.setdefault(name, gauge) is not gauge:
            kept[name].merge(gauge)


def add_metadata(key: str, value: str, timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _get_thread_timer()).add_metadata(key, value)


def get_timer_tree(timer_stack: TimerStack | None = None) -> dict[str, Any]:
    return (timer_stack or _get_thread_timer()).get_timing_tree()


def get_timer_root(timer_stack: TimerStack | None = None) -> TimerNode:
    return (timer_stack or _get_thread_timer()).get_root()


def reset_timers(timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _get_thread_timer()).reset()
