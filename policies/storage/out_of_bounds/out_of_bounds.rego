# METADATA
# title: Storage outside the bounds
# description: >-
#   The ephemeral storage request, its limit or the sum of disk `emptyDir` sizes is above `storage.maxEphemeral`;
#   the request is under `storage.minEphemeral`; or a volume claim is above `storage.maxVolume`. There are no
#   bounds unless the settings give them.
# custom:
#   rule: storage/out-of-bounds
#   severity: deny
#   remedy: >-
#     Ask for a size within the bounds, or have them changed for the namespace.
package podfit.builtin.storage.out_of_bounds

import data.podfit.lib.result

findings contains result.finding(_metadata, {"bound": "max", "over": over}) if {
	most := input.storage.bounds.max
	over := [what |
		some what in ["request", "limit", "empty_dirs"]
		input.storage[what] > most
	]
	count(over) > 0
}

findings contains result.finding(_metadata, {"bound": "min"}) if {
	input.storage.request < input.storage.bounds.min
}

findings contains result.finding(_metadata, {"bound": "max_volume", "claim": index}) if {
	some index, size in input.storage.claims
	size > input.storage.bounds.max_volume
}

_metadata := rego.metadata.chain()
