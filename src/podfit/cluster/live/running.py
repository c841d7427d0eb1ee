"""What a cluster is running, for an audit."""

from collections.abc import Iterable, Iterator

from podfit.cluster.live.api import FORBIDDEN, Api, ApiError, api_path
from podfit.cluster.live.read import as_document
from podfit.documents.document import Document
from podfit.model.errors import InputError

_UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}


def running_objects(
    api: Api, kinds: Iterable[tuple[str, str]], namespace: str | None
) -> Iterator[Document | InputError]:
    """The objects of each (group, kind) that the cluster has, or an error where it will not list them."""
    served: dict[str, dict[str, tuple[str, str]]] = {}
    for group, kind in kinds:
        if group not in served:
            served[group] = _discover(api, group)
        if kind not in served[group]:
            continue
        api_version, resource = served[group][kind]
        try:
            for page in api.pages(api_path(api_version, resource, namespace), _UNFINISHED if kind == "Pod" else {}):
                yield from (
                    as_document({**raw, "apiVersion": api_version, "kind": kind}) for raw in page["items"] or ()
                )
        except ApiError as error:
            if error.status != FORBIDDEN:
                raise
            yield InputError(resource, str(error))


def _discover(api: Api, group: str) -> dict[str, tuple[str, str]]:
    """For each kind of the group, its preferred version and its plural."""
    versions = (api.get(f"/apis/{group}") or {}).get("versions", ()) if group else [{"groupVersion": "v1"}]
    found: dict[str, tuple[str, str]] = {}
    for version in (each["groupVersion"] for each in versions):
        for resource in (api.get(f"/apis/{version}" if group else "/api/v1") or {}).get("resources", ()):
            if "/" not in resource["name"]:
                found.setdefault(resource["kind"], (version, resource["name"]))
    return found
