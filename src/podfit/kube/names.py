"""Kubernetes' rules for the names of labels, nodes and resources."""

import re
from functools import lru_cache

from podfit.model.quantity import CPU, MEMORY, STORAGE

HUGE_PAGES = "hugepages-"

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
_LONGEST_SUBDOMAIN = 253


def is_label_value(text: str) -> bool:
    return not text or _NAME.fullmatch(text) is not None


def is_subdomain(text: str) -> bool:
    return len(text) <= _LONGEST_SUBDOMAIN and all(_DNS_LABEL.fullmatch(label) for label in text.split("."))


def is_qualified_name(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return _NAME.fullmatch(name) is not None and (not slash or is_subdomain(prefix))


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def must_equal_limit(resource: str) -> bool:
    """Whether the resource cannot be overcommitted."""
    return is_extended(resource) or resource.startswith(HUGE_PAGES)


def is_pod_level(resource: str) -> bool:
    return resource in (CPU, MEMORY) or resource.startswith(HUGE_PAGES)


@lru_cache(maxsize=256)
def is_container_resource(resource: str) -> bool:
    if not is_qualified_name(resource):
        return False
    if is_extended(resource):
        return not resource.startswith("requests.") and is_qualified_name(f"requests.{resource}")
    return "/" in resource or resource == STORAGE or is_pod_level(resource)
