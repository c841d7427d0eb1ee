"""Settings for the task platforms."""

from podfit.model.approval import Strict


class FlyteSettings(Strict, frozen=True):
    """What an operator changes in Flyte's backend."""

    accelerator_label: str = "k8s.amazonaws.com/accelerator"


class LatchSettings(Strict, frozen=True):
    """Where Latch tasks run."""

    own_cluster: bool = False
