# Images come from a registry that data.yaml lists, and name a version.
package podfit.rules.images

import data.podfit.lib.pod

findings contains finding if {
	some container in pod.containers
	not strings.any_prefix_match(container.image, data.site.registries)
	finding := {
		"rule": "site/registry",
		"severity": "warn",
		"message": sprintf("Image %s is not from %s.", [container.image, concat(" or ", data.site.registries)]),
	}
}

findings contains finding if {
	some container in pod.containers
	endswith(container.image, ":latest")
	finding := {
		"rule": "site/latest-tag",
		"severity": "deny",
		"message": sprintf("Container %q runs the tag latest. Name a version.", [container.name]),
	}
}
