"""Keeping the latest answers in memory, under keys that say when an answer still holds."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")


class Kept(Generic[Answer]):
    """The `count` answers that were last asked for. Unlike `lru_cache`, it holds nothing that they were made from."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._answers: dict[Hashable, Answer] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Answer]) -> Answer:
        """Give the answer that is kept under `key`, or else make it."""
        answer = self._answers.get(key)
        if answer is None:
            answer = make()
        with self._lock:
            self._answers.pop(key, None)
            self._answers[key] = answer
            if len(self._answers) > self._count:
                del self._answers[next(iter(self._answers))]
        return answer
