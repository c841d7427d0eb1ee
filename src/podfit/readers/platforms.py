"""The task platforms that podfit reads. A new platform is one more class here."""

from podfit.readers.reader import Reader

READERS: tuple[type[Reader], ...] = ()
