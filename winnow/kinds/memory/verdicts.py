"""The bookkeeping that every memory needs."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Verdicts(Generic[Key, Value]):
    """What each task says about each key. When a task is withdrawn, what earlier ones said holds again."""

    def __init__(self) -> None:
        self._by_key: dict[Key, dict[int, Value]] = {}
        self._by_task: dict[int, tuple[Key, ...]] = {}

    def put(self, task: int, said: Mapping[Key, Value]) -> None:
        self.withdraw(task)
        self._by_task[task] = tuple(said)
        for key, value in said.items():
            self._by_key.setdefault(key, {})[task] = value

    def withdraw(self, task: int) -> None:
        for key in self._by_task.pop(task, ()):
            del self._by_key[key][task]
            if not self._by_key[key]:
                del self._by_key[key]

    def latest(self, key: Key) -> Value | None:
        return next(self.newest_first(key), None)

    def newest_first(self, key: Key) -> Iterator[Value]:
        return reversed(self._by_key.get(key, {}).values())

    def count(self, key: Key) -> int:
        return len(self._by_key.get(key, ()))
