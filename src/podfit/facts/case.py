"""Everything that is known about one subject, and the input that Rego gets from it."""

from collections.abc import Sequence

from msgspec import Struct, structs

from podfit.cluster.inventory import Inventory
from podfit.facts.devices import Claims, device_facts, named_models, requested_devices, total_count
from podfit.facts.scope import Scope
from podfit.facts.storage import scratch_parts, storage_facts
from podfit.facts.survey import Survey
from podfit.kube.admission import Plugins, admit
from podfit.kube.demand import effective_demand
from podfit.kube.fields import invalid
from podfit.kube.limit_ranges import claim_faults
from podfit.kube.spelling import meant_resource
from podfit.model.accelerators import canonical_model
from podfit.model.fields import Json
from podfit.model.pod import Pod, Sized
from podfit.model.quantity import Amounts
from podfit.model.result import Accelerator, Demand
from podfit.model.subject import Remark, Subject
from podfit.settings.schema import Scratch

_NO_PLUGINS = Plugins()
_DEFAULT_SCHEDULERS = ("", "default-scheduler")


class Setting(Struct, frozen=True):
    """What a subject is judged against."""

    inventory: Inventory
    scope: Scope
    claims: Claims
    scratch: Scratch | None
    clock: int


class Case:
    """Has the fields of a Subject that bear on its verdict, and none that only name it."""

    def __init__(
        self,
        subject: Subject,
        written: Pod | None,
        remarks: Sequence[Remark],
        other_roles: Sequence[tuple[Pod, int | None]],
        setting: Setting,
    ) -> None:
        # Cases are remembered, so they must not hold on to the subject's document.
        self.dialect, self.task, self.width = subject.dialect, subject.task, subject.width
        self.inventory, self.scope, self.setting = setting.inventory, setting.scope, setting
        self.plugins = _NO_PLUGINS if subject.admitted else self.inventory.plugins(self.scope.namespace)
        self.written = written
        self.remarks = [*remarks, *subject.remarks]
        self.volume_claims: tuple[Sized, ...] = subject.volume_claims
        self.scratch: dict[str, int] = {}
        self.survey: Survey | None = None
        self.fits = 0
        self.facts: Json = {}
        if written is None:
            self.demand = subject.stated or Demand({}, {}, subject.devices, subject.width)
            self._add_podless_devices(subject)
        else:
            self._add_pod(subject, written)
        if self.volume_claims:
            self.remarks += claim_faults(self.volume_claims, self.plugins.limit_ranges)
            self.facts.setdefault("storage", {})["claims"] = [claim.size for claim in self.volume_claims]
        if self.demand.accelerators or self.scope.launch_thresholds:
            self._add_approvals(subject, other_roles)
        self._add_settings()

    def _add_pod(self, subject: Subject, written: Pod) -> None:
        inventory, scope = self.inventory, self.scope
        pod, faults = admit(written, self.plugins)
        # A field that could not be read makes later checks misfire, so its fault stands alone.
        if faults and not any(remark.kind == "invalid" for remark in self.remarks):
            self.remarks += faults
        requests, limits = ({}, {}) if subject.sized_at_run_time else effective_demand(pod)
        daemon = (scope.namespace, subject.daemon_set) if subject.daemon_set else None
        self.survey = survey = Survey(inventory, pod, requests, scope.margin, daemon)
        if not inventory.shapes:
            self._catch_misspelt_devices(pod)
        self.volume_claims += pod.volume_claims
        if not (self.remarks and any(remark.kind == "invalid" for remark in self.remarks)):
            self._add_size(subject, survey)
        devices = requested_devices(pod, requests, self.setting.claims, scope.namespace)
        if devices:
            named = [canonical_model(subject.model)] if subject.model else named_models(survey)
            if len(named) == 1:
                devices = [structs.replace(device, model=named[0]) for device in devices]
            self.facts["accelerators"] = {
                "devices": [device_facts(device, named, survey) for device in devices],
                "held": pod.gated or (subject.queued and subject.kind != "Pod"),
            }
        self.demand = Demand(requests, limits, tuple(devices), subject.width)
        if pod.side_doors or not devices:
            self._add_exposure(survey)

    def _add_size(self, subject: Subject, survey: Survey) -> None:
        if subject.sized_at_run_time:
            return
        pod, inventory = survey.pod, self.inventory
        if pod.scratch or self.setting.scratch:
            self.scratch = scratch_parts(pod, self.setting.scratch)
        if storage := storage_facts(pod, subject.batch, self.scratch):
            self.facts["storage"] = storage
        self.fits = survey.fits
        if not inventory.shapes:
            self.facts["inventory"] = "none"
            return
        self.facts["inventory"] = "partial" if inventory.partial else "complete"
        self.facts |= survey.facts(_free_to_move(subject, survey))
        if pod.scheduler not in _DEFAULT_SCHEDULERS and not pod.placement.node_name:
            self.facts["other_scheduler"] = True
        unlisted = self.plugins.runtime_classes is None and not subject.admitted and not inventory.is_platform
        blind_spots = ["runtime-class"] if pod.runtime_class and unlisted else []
        if survey.reach.unknown_node:
            blind_spots.append("node")
        if blind_spots:
            self.facts["blind_spots"] = blind_spots

    def _catch_misspelt_devices(self, pod: Pod) -> None:
        """With pools to compare against, a resource that no node has is too large. With none it would pass."""
        for container in pod.containers:
            for name in container.limits:
                if "/" in name and (meant := meant_resource(name)):
                    self.remarks.append(invalid((*container.path, "limits", name), "is misspelt", f"write {meant}"))

    def _add_exposure(self, survey: Survey) -> None:
        """How the pod stands to accelerators that it has not asked the scheduler for."""
        inventory, pod = self.inventory, survey.pod
        placement = pod.placement
        steered = placement.selector or placement.terms or placement.node_name or inventory.is_platform
        aimed = bool(steered and survey.possible and not survey.possible & ~inventory.accelerated)
        if aimed or pod.privileged or pod.side_doors:
            unseen = not inventory.shapes or inventory.partial or survey.reach.unknown_node
            self.facts["exposure"] = {
                "aimed": aimed,
                "privileged": pod.privileged is not None,
                "doors": len(pod.side_doors),
                "lands": bool(self.accelerators_in_reach()),
                "unseen_pools": unseen,
            }

    def accelerators_in_reach(self) -> int:
        """The mask of accelerator shapes on which the pod can land, or could once it is mended."""
        survey = self.survey
        if survey is None:
            return 0
        if survey.pod.scheduler not in _DEFAULT_SCHEDULERS:
            return survey.reach.selected.possible & self.inventory.accelerated
        return (survey.may_fit | survey.preempting() or survey.possible) & self.inventory.accelerated

    def _add_podless_devices(self, subject: Subject) -> None:
        if devices := self.demand.accelerators:
            facts = [{"named": [canonical_model(device.model)]} if device.model else {} for device in devices]
            # A claim's model is settled by the pod that uses it, which is checked in its turn.
            self.facts["accelerators"] = {"devices": facts, "held": bool(subject.devices)}

    def _add_approvals(self, subject: Subject, other_roles: Sequence[tuple[Pod, int | None]]) -> None:
        scope, facts = self.scope, self.facts
        roles: list[tuple[Amounts, Sequence[Accelerator], int | None]] = [
            (self.demand.requests, self.demand.accelerators, self.demand.width)
        ]
        for written, width in other_roles:
            pod = admit(written, self.plugins)[0]
            requests = effective_demand(pod)[0]
            roles.append((requests, requested_devices(pod, requests, self.setting.claims, scope.namespace), width))
        if self.demand.accelerators:
            facts["accelerators"]["count"] = total_count(self.demand.accelerators)
            facts["accelerators"]["total"] = _at_full_width(
                [(total_count(devices), width) for _, devices, width in roles]
            )
        # A DaemonSet grows with the cluster, and launches nothing.
        if scope.launch_thresholds and not subject.daemon_set:
            totals = {
                name: _at_full_width([(requests.get(name, 0), width) for requests, _, width in roles])
                for name in scope.launch_thresholds
            }
            facts["launch"] = {"totals": totals, "thresholds": scope.launch_thresholds}
        facts["approvals"] = scope.approvals
        facts["now"] = self.setting.clock
        facts["grace"] = scope.grace_ms if subject.replacement else 0
        if subject.task is not None:
            facts["task"] = subject.task

    def _add_settings(self) -> None:
        scope, facts = self.scope, self.facts
        if self.remarks:
            facts["remarks"] = [remark.kind for remark in self.remarks]
        if scope.storage_bounds and "storage" in facts:
            facts["storage"]["bounds"] = scope.storage_bounds
        if scope.levels:
            facts["levels"] = scope.levels
        if scope.exempt:
            facts["exempt"] = True


def _free_to_move(subject: Subject, survey: Survey) -> str | None:
    if survey.pod.gated or subject.queued:
        return "held"
    # The reader could not see all of the pod, as with a Flyte task that names a cluster's PodTemplate.
    if subject.remarks and any(remark.kind == "uncertain" for remark in subject.remarks):
        return "unseen"
    # A DaemonSet's pod is pinned to a node that may be small or new, and a DaemonSet may wait for a pool to appear.
    if subject.daemon_set and (subject.kind == "Pod" or not survey.possible):
        return "daemon"
    return None


def _at_full_width(roles: Sequence[tuple[int | None, int | None]]) -> int | None:
    """The sum of each role's amount times its width. None is unbounded."""
    total = 0
    for amount, width in roles:
        if amount != 0 and width != 0:
            if amount is None or width is None:
                return None
            total += amount * width
    return total
