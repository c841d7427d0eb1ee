"""Words for a pod that can reach accelerators which it has not asked the scheduler for."""

from podfit.advice.advice import Advice, survey_of
from podfit.facts.case import Case
from podfit.model.fields import Json
from podfit.model.result import Fix
from podfit.model.text import listed


def _pools(case: Case) -> str:
    names = case.inventory.pool_names(case.accelerators_in_reach())
    return f"accelerator pool {listed(names, 'or', most=3)}" if names else "an accelerator pool that podfit cannot see"


def side_door(case: Case, details: Json) -> Advice:
    door = survey_of(case).pod.side_doors[details["door"]]
    message = f"Names devices directly, with {door.what}, and can land on {_pools(case)}."
    return Advice(
        message, Fix("remove it, and ask for each accelerator as a resource, such as nvidia.com/gpu"), door.path
    )


def unrequested(case: Case, details: Json) -> Advice:
    pod = survey_of(case).pod
    if details["cause"] == "privileged":
        message = (
            f"Asks for no accelerator, but is privileged and can land on {_pools(case)}, where it sees every device."
        )
        return Advice(message, Fix("drop privileged, or keep the pod off accelerator pools"), pod.privileged or ())
    field = "nodeName" if pod.placement.node_name else "nodeSelector" if pod.placement.selector else "affinity"
    message = f"Asks for no accelerator, but is aimed at {_pools(case)}. A CUDA image there may see every GPU."
    return Advice(message, Fix("request the accelerator, or aim the pod at another pool"), ("spec", field))
