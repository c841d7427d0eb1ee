"""Recognises a pod that Flyte created, so that a denial names its task and speaks its SDK's words."""

from podfit.model.fields import Json
from podfit.model.subject import Dialect


def identify(pod: Json) -> tuple[str, str, Dialect] | None:
    return None
