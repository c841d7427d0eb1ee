package podfit.builtin.headroom.too_large_test

import data.podfit.builtin.headroom.too_large as rule

finding(details) := {"rule": "headroom/too-large", "severity": "deny", "details": details}

test_denies_one_millicore_over if {
	facts := {
		"requests": {"cpu": 1001},
		"pools": [{"id": 3, "room": {"cpu": 1000}}],
	}
	rule.findings == {finding({"pool": 3, "short": ["cpu"]})} with input as facts
}

test_allows_an_exact_fit if {
	rule.findings == set() with input as {
		"requests": {"cpu": 1000},
		"pools": [{"id": 3, "room": {"cpu": 1000}}],
	}
}

test_yields_to_a_chance_that_fits if {
	facts := {
		"requests": {"cpu": 1001},
		"pools": [{"id": 3, "room": {"cpu": 1000}}],
		"chances": [{"cause": "estimate", "id": 3, "room": {"cpu": 1001}}],
	}
	rule.findings == set() with input as facts
}

test_ignores_a_chance_that_does_not if {
	facts := {
		"requests": {"cpu": 1002},
		"pools": [{"id": 3, "room": {"cpu": 1000}}],
		"chances": [{"cause": "estimate", "id": 3, "room": {"cpu": 1001}}],
	}
	rule.findings == {finding({"pool": 3, "short": ["cpu"]})} with input as facts
}
