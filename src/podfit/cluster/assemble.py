"""Cluster objects, from files or a watch, to one Cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from podfit.cluster import declared, snapshot
from podfit.cluster.nodes import node_shape
from podfit.cluster.qarnot import read_listing
from podfit.cluster.state import Cluster, DaemonSet
from podfit.documents.document import Document
from podfit.documents.load import decode, display_name, parse_documents, read_bytes
from podfit.documents.typed import convert, refuse_stray_keys
from podfit.kube.devices import claimed_devices
from podfit.kube.fields import Fields
from podfit.kube.limit_ranges import parse_limit_range
from podfit.kube.parse_placement import parse_selector, parse_tolerations
from podfit.model.approval import API_VERSION, GROUP, Approval, ApprovalSpec
from podfit.model.errors import InputError
from podfit.model.fields import dig
from podfit.model.pod import RuntimeClass
from podfit.model.text import did_you_mean, nearest, quoted

_FOLDER_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".txt")
# Most of a dump's size, and of no use here.
_BULK = frozenset(("images", "conditions", "addresses", "managedFields", "volumesAttached", "runtimeHandlers"))


class _Entry:
    """One object on its way in. `accept` raises its first fault, so nothing of a faulty object is kept."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.raw = document.value
        self.fields = Fields()
        metadata = self.fields.mapping(self.raw, "metadata", ())
        self.name = self.fields.text(metadata, "name", ("metadata",))
        self.namespace = self.fields.text(metadata, "namespace", ("metadata",)) or "default"
        self.leaving = bool(metadata.get("deletionTimestamp"))

    def accept(self) -> None:
        for remark in self.fields.remarks:
            if remark.kind == "invalid":
                raise self.document.error(f"{self.document.kind} {self.name}: {remark.message}", remark.path)


def _node(entry: _Entry, cluster: Cluster) -> None:
    shape = node_shape(entry.fields, entry.raw, entry.name)
    entry.accept()
    if shape.allocatable:
        cluster.shapes.append(shape)
    else:
        cluster.notices.append(f"Node {entry.name} has no status.allocatable, so it is left out.")


def _daemon_set(entry: _Entry, cluster: Cluster) -> None:
    template = entry.fields.mapping(entry.fields.mapping(entry.raw, "spec", ()), "template", ("spec",))
    entry.accept()
    if not entry.leaving:
        cluster.daemon_sets.append(DaemonSet(entry.namespace, entry.name, template))


def _limit_range(entry: _Entry, cluster: Cluster) -> None:
    items = parse_limit_range(entry.fields, entry.raw, entry.name)
    entry.accept()
    cluster.limit_ranges.setdefault(entry.namespace, []).extend(items)


def _runtime_class(entry: _Entry, cluster: Cluster) -> None:
    fields, path = entry.fields, ("scheduling",)
    scheduling = fields.mapping(entry.raw, "scheduling", ())
    overhead = fields.quantities(fields.mapping(entry.raw, "overhead", ()), "podFixed", ("overhead",))
    selector, tolerations = parse_selector(fields, scheduling, path), parse_tolerations(fields, scheduling, path)
    entry.accept()
    cluster.runtime_classes[entry.name] = RuntimeClass(overhead or None, selector, tolerations)


def _priority_class(entry: _Entry, cluster: Cluster) -> None:
    value = entry.fields.whole(entry.raw, "value", (), least=-(2**31)) or 0
    entry.accept()
    cluster.priorities[entry.name] = value
    if entry.raw.get("globalDefault") is True:
        cluster.priorities[""] = value


def _namespace(entry: _Entry, cluster: Cluster) -> None:
    cluster.namespaces.add(entry.name)


def _device_claim(entry: _Entry, cluster: Cluster) -> None:
    devices = claimed_devices(entry.fields, entry.raw)
    entry.accept()
    cluster.device_claims[entry.document.kind, entry.namespace, entry.name] = devices


def _approval(entry: _Entry, cluster: Cluster) -> None:
    if entry.raw.get("apiVersion") != API_VERSION:
        raise entry.document.error(f"an Approval's apiVersion is {API_VERSION}", ("apiVersion",))
    refuse_stray_keys(entry.document, entry.name)
    spec = convert(entry.document.at("spec"), ApprovalSpec)
    entry.accept()
    if not entry.leaving:
        cluster.approvals.append(Approval(entry.name, spec))


_READERS: dict[str, tuple[str, Callable[[_Entry, Cluster], None]]] = {
    "Node": ("", _node),
    "DaemonSet": ("apps", _daemon_set),
    "LimitRange": ("", _limit_range),
    "RuntimeClass": ("node.k8s.io", _runtime_class),
    "PriorityClass": ("scheduling.k8s.io", _priority_class),
    "Namespace": ("", _namespace),
    "ResourceClaim": ("resource.k8s.io", _device_claim),
    "ResourceClaimTemplate": ("resource.k8s.io", _device_claim),
    "Approval": (GROUP, _approval),
}


_KINDS = (*_READERS, "List", "NodePool", "EC2NodeClass", "ClusterConfig")


@lru_cache(maxsize=256)
def _meant_kind(kind: str) -> str | None:
    """Other kinds are passed over, but a slip in one of these would leave out part of the cluster."""
    return next(iter(nearest(kind, _KINDS, cutoff=0.93)), None)


def _raise(error: InputError) -> None:
    raise error


class _Assembly:
    def __init__(self, on_error: Callable[[InputError], None]) -> None:
        self.cluster = Cluster()
        self._on_error = on_error
        self._seen: set[tuple[str, str, str]] = set()

    def add(self, document: Document) -> bool:
        """Whether the document was of any use."""
        try:
            return any([self._add_object(member) for member in document.items()])  # noqa: C419 (every member is added)
        except InputError as error:
            self._on_error(error)
            return True

    def _add_object(self, document: Document) -> bool:
        expanded = snapshot.expand(document, self.cluster)
        if expanded is not None:
            for member in expanded:
                self.add(member)
        elif isinstance(dig(document.value, "discriminator"), str):
            self.cluster.hardware_listing.append(document)
        elif declared.is_definition(document):
            self.cluster.definitions.append(document)
        elif document.kind in _READERS and document.group in ("", _READERS[document.kind][0]):
            entry = _Entry(document)
            identity = (document.kind, entry.namespace, entry.name)
            # Overlapping dumps repeat objects. Approvals only add up, so two may share a name.
            if identity not in self._seen or not entry.name or document.kind == "Approval":
                self._seen.add(identity)
                _READERS[document.kind][1](entry, self.cluster)
        elif document.group == GROUP:
            hint = did_you_mean(document.kind, ("Approval", "Pool"))
            raise document.error(f"{GROUP} has no kind {quoted(document.kind)}.{hint}", ("kind",))
        elif document.kind not in _KINDS and (meant := _meant_kind(document.kind)):
            raise document.error(f'{quoted(document.kind)} is not a kind. Did you mean "{meant}"?', ("kind",))
        elif not document.kind and dig(document.value, "apiVersion"):
            raise document.error("this Kubernetes object has no kind")
        else:
            return False
        return True

    def finish(self) -> Cluster:
        declared.complete(self.cluster, self._on_error)
        return self.cluster


def assemble(documents: Iterable[Document], on_error: Callable[[InputError], None] = _raise) -> Cluster:
    assembly = _Assembly(on_error)
    for document in documents:
        assembly.add(document)
    return assembly.finish()


def load_cluster(paths: Sequence[str], extra: Iterable[Document] = ()) -> Cluster:
    """Any fault is raised: a verdict against half of a cluster would be wrong."""
    assembly = _Assembly(_raise)
    for document in extra:
        assembly.add(document)
    for path in paths:
        useful = [assembly.add(document) or _is_empty_list(document) for document in cluster_documents(path)]
        if not any(useful):
            message = "holds no nodes, pools, approvals or other cluster objects"
            raise InputError(display_name(path), message, None if os.path.isdir(path) else 1)
    return assembly.finish()


def _is_empty_list(document: Document) -> bool:
    return bool(dig(document.value, "items") == [])


def cluster_documents(path: str) -> Iterator[Document]:
    if os.path.isdir(path):
        for name in sorted(os.listdir(path)):
            inside = os.path.join(path, name)
            # A mounted ConfigMap holds each file twice, once under a hidden folder.
            if not name.startswith(".") and (name.lower().endswith(_FOLDER_SUFFIXES) or os.path.isdir(inside)):
                yield from cluster_documents(inside)
        return
    file = display_name(path)
    text = decode(read_bytes(path), file)
    listing = read_listing(text, file)
    yield from parse_documents(text, file, _BULK) if listing is None else listing
