package podfit.rules.memory_test

import data.podfit.rules.memory

large_pod(labels) := {
	"object": {"metadata": {"labels": labels}},
	"subject": {"kind": "Pod", "name": "align"},
	"demand": {"requests": {"memory": units.parse("32Gi")}},
}

test_large_pod_without_a_team_is_denied if {
	memory.findings == {{
		"rule": "site/team-label",
		"severity": "deny",
		"message": "Pod align asks for more than 16Gi of memory and has no team label.",
	}} with input as large_pod({})
}

test_large_pod_with_a_team_passes if {
	memory.findings == set() with input as large_pod({"team": "genomics"})
}
