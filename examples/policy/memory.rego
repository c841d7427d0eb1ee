# Large pods name the team that pays for them.
package podfit.rules.memory

findings contains finding if {
	input.object != null
	input.demand.requests.memory > units.parse(data.site.large_memory)
	not input.object.metadata.labels.team
	finding := {
		"rule": "site/team-label",
		"severity": "deny",
		"message": sprintf(
			"%s %s asks for more than %s of memory and has no team label.",
			[input.subject.kind, input.subject.name, data.site.large_memory],
		),
	}
}
