"""Where one pod could go, and the few shapes that settle the question."""

from podfit.cluster.inventory import DaemonName, Inventory, size_of
from podfit.cluster.masks import Mask, Offers, first
from podfit.facts.scope import WHOLE
from podfit.model.fields import Json
from podfit.model.pod import Pod
from podfit.model.quantity import CPU, MEMORY, PODS, STORAGE, Amounts

DIVISIBLE = (MEMORY, CPU, STORAGE)
"""The resources that have a margin, and that a pod can ask a little less of."""
_NEAREST_STEPS = 7


class Survey:
    __slots__ = (
        "allowed",
        "daemon",
        "fits",
        "inventory",
        "margin",
        "may_fit",
        "pod",
        "possible",
        "reach",
        "room",
        "wanted",
    )

    def __init__(
        self, inventory: Inventory, pod: Pod, requests: Amounts, margin: int, daemon: DaemonName | None
    ) -> None:
        self.inventory = inventory
        self.pod = pod
        self.daemon = daemon
        self.margin = 0 if inventory.is_platform else margin
        self.wanted = wanted = {**requests, PODS: 1}
        self.room = room = inventory.room(daemon)
        self.reach = reach = inventory.index.reach(pod.placement)
        self.allowed = reach.selected.sure & reach.tolerated
        self.possible = reach.selected.possible & reach.tolerated
        if ports := pod.placement.host_ports:
            self.allowed &= ~room.blocked(ports)
            self.possible &= ~inventory.best_room(daemon).blocked(ports)
        self.fits = self.may_fit = room.holding(wanted, self.allowed)
        if inventory.has_estimates or self.possible != self.allowed:
            self.may_fit |= inventory.best_room(daemon).holding(wanted, self.possible)

    def with_requests(self, requests: Amounts) -> "Survey":
        return Survey(self.inventory, self.pod, requests, self.margin, self.daemon)

    def _padded(self, requests: Amounts) -> Amounts:
        usable = WHOLE - self.margin
        return {
            name: -(-amount * WHOLE // usable) if name in DIVISIBLE else amount for name, amount in requests.items()
        }

    def roomy(self, requests: Amounts, among: Mask) -> Mask:
        """Those of the shapes that hold these requests with the margin to spare."""
        return self.room.holding(self._padded(requests), among)

    def preempting(self) -> Mask:
        """The shapes on which it fits once it has evicted the daemons below it."""
        room = None if self.pod.placement.node_name else self.inventory.preempted_room(self.pod)
        if room is None:
            return 0
        reachable = self.reach.selected.possible & self.reach.tolerated
        return room.holding(self.wanted, reachable & ~room.blocked(self.pod.placement.host_ports))

    def nearest(self, among: Mask, padded: bool = False) -> int:
        """The shape that comes closest: devices first, then the largest share of its scarcest other resource."""
        room, wanted = self.room, self._padded(self.wanted) if padded else self.wanted
        divisible = {name: wanted[name] for name in DIVISIBLE if name in wanted}
        for name, amount in wanted.items():
            if name not in divisible:
                among = room.holding({name: amount}, among) or room.richest(name, among)
        share = 0
        for step in range(_NEAREST_STEPS, -1, -1) if among & among - 1 else ():
            trial = share + (1 << step)
            shares = {name: (amount * trial >> _NEAREST_STEPS + 1) + 1 for name, amount in divisible.items()}
            if holding := room.holding(shares, among):
                share, among = trial, holding
        for name, amount in divisible.items():
            among = room.holding({name: amount}, among) or room.richest(name, among)
        return first(among)

    def smaller(self) -> Mask:
        """Shapes of a cheaper instance type than any that it fits, which would hold a tenth less."""
        if not self.fits:
            return 0
        inventory, cheapest = self.inventory, first(self.fits)
        below = self.allowed & (1 << cheapest) - 1
        if not below:
            return 0
        less = {name: -(-amount * 9 // 10) if name in DIVISIBLE else amount for name, amount in self.wanted.items()}
        below = self.room.holding(less, below)
        if not below:
            return 0
        count, size = size_of(inventory.shapes[cheapest])
        other_count, other_size = size_of(inventory.shapes[first(below)])
        # Nodes of one type differ by a few megabytes, which makes none of them a smaller class.
        return below if other_count < count or other_size * 10 < size * 9 else 0

    def _entry(self, offers: Offers, mask: Mask) -> Json:
        index = first(mask)
        amounts = offers.amounts[index]
        return {"id": index, "room": {name: amounts.get(name, 0) for name in self.wanted}}

    def facts(self, free_to_move: str | None) -> Json:
        """Shortlists one shape for each thing that Rego asks.

        `free_to_move` says why the pod's placement may yet change, if it may.
        """
        facts: Json = {"requests": self.wanted}
        if self.fits:
            facts["margin"] = self.margin
            facts["pools"] = [self._entry(self.room, self.roomy(self.wanted, self.fits) or self.fits)]
            if launch_room := self.inventory.launch_room:
                launchable = launch_room.holding(self.wanted, self.fits)
                facts["autoscaler"] = self._entry(launch_room, launchable or self.fits)
            if smaller := self.smaller():
                facts["smaller"] = self._entry(self.room, smaller)
            return facts
        best = self.inventory.best_room(self.daemon)
        left = self.allowed or self.possible & ~self.may_fit
        facts["pools"] = [self._entry(self.room, 1 << self.nearest(left))] if left else []
        chances = [
            ("estimate", best, self.may_fit & self.allowed),
            ("late-label", best, self.may_fit & ~self.allowed),
        ]
        if not self.may_fit and (room := self.inventory.preempted_room(self.pod)):
            chances.append(("preemption", room, self.preempting()))
        if free_to_move:
            chances.append((free_to_move, best, best.holding(self.wanted, self.inventory.index.everything)))
        facts["chances"] = [{"cause": cause, **self._entry(offers, mask)} for cause, offers, mask in chances if mask]
        return facts
