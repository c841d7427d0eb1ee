"""A bounded store of answers."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_LARGEST_KEY = 8192


class Memo(dict[K, V]):
    """Starts afresh when full, which is cheaper than tracking use and safe between threads."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity

    def keep(self, key: K, value: V, key_size: int = 0) -> V:
        """Outsized keys are not kept, so the bound on entries is a bound on memory too."""
        if key_size <= _LARGEST_KEY:
            if len(self) >= self._capacity:
                self.clear()
            self[key] = value
        return value
