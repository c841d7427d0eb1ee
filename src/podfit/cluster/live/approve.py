"""Puts an Approval into the cluster."""

from podfit.cluster.live.api import FORBIDDEN, NOT_FOUND, Api, ApiError, api_path
from podfit.model.errors import PodfitError
from podfit.model.fields import Json

_HINTS: dict[int | None, str] = {
    FORBIDDEN: "Approvers are bound to the ClusterRole podfit-approver.",
    NOT_FOUND: "It has no Approval kind. Is podfit installed there?",
}


def apply_approval(api: Api, approval: Json) -> str:
    """Creates it, or replaces the spec of the one that has its name. Says which."""
    collection = api_path(approval["apiVersion"], "approvals")
    path = api_path(approval["apiVersion"], "approvals", name=approval["metadata"]["name"])
    try:
        existing = api.get(path)
        if existing is None:
            api.create(collection, approval)
            return "created"
        api.replace(path, existing | {"spec": approval["spec"]})
        return "replaced"
    except ApiError as error:
        raise PodfitError(f"{error}\n{_HINTS.get(error.status, '')}".strip()) from None
