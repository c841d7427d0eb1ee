# METADATA
# title: Helpers for a site's own rules
# description: These read the input of the packages under podfit.rules.
package podfit.lib.pod

# METADATA
# description: Every container of the pod, init containers and sidecars included. Empty where there is no pod.
containers contains container if {
	some field in ["initContainers", "containers"]
	some container in input.object.spec[field]
}

# METADATA
# description: What the scheduler counts of a resource, in millicores, bytes or units. Zero if none is asked for.
requested(resource) := object.get(input.demand.requests, resource, 0)
