"""Run a few jobs at a time."""

from collections import deque
from collections.abc import Callable, Sequence
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

_TICK = 0.1  # seconds


def run_all(jobs: Sequence[Callable[[], T]], at_once: int, tick: Callable[[], None] = lambda: None) -> list[T]:
    """Run the jobs on up to `at_once` threads, and return their results in order.

    `tick` is called regularly while they run. After a job raises, no more are started, and its error is raised here.
    The threads are daemons, so Ctrl+C does not wait for them.
    """
    waiting = deque(enumerate(jobs))
    results: dict[int, T] = {}
    errors: list[Exception] = []

    def work() -> None:
        while not errors:
            try:
                position, job = waiting.popleft()
            except IndexError:
                return
            try:
                results[position] = job()
            except Exception as error:  # raised again below, on the caller's thread
                errors.append(error)

    threads = [Thread(target=work, daemon=True) for _ in range(min(at_once, len(jobs)))]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(_TICK)
            tick()
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(jobs))]
