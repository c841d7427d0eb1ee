package podfit.builtin.launch.unapproved_test

import data.podfit.builtin.launch.unapproved as rule

finding(details) := {"rule": "launch/unapproved", "severity": "deny", "details": details}

test_allows_the_threshold if {
	facts := {
		"launch": {"totals": {"cpu": 100}, "thresholds": {"cpu": 100}},
		"approvals": [],
		"now": 5,
		"grace": 0,
	}
	rule.findings == set() with input as facts
}

test_denies_above_it if {
	facts := {
		"launch": {"totals": {"cpu": 101}, "thresholds": {"cpu": 100}},
		"approvals": [],
		"now": 5,
		"grace": 0,
	}
	rule.findings == {finding({"over": ["cpu"]})} with input as facts
}

test_allows_what_is_approved if {
	facts := {
		"launch": {"totals": {"cpu": 200}, "thresholds": {"cpu": 100}},
		"approvals": [{"launch": {"cpu": 200}}],
		"now": 5,
		"grace": 0,
	}
	rule.findings == set() with input as facts
}

test_denies_when_expired if {
	facts := {
		"launch": {"totals": {"cpu": 200}, "thresholds": {"cpu": 100}},
		"approvals": [{"launch": {"cpu": 200}, "expires": 5}],
		"now": 5,
		"grace": 0,
	}
	rule.findings == {finding({"over": ["cpu"]})} with input as facts
}

test_denies_an_unbounded_width if {
	facts := {
		"launch": {"totals": {"cpu": null}, "thresholds": {"cpu": 100}},
		"approvals": [{"launch": {"cpu": 200}}],
		"now": 5,
		"grace": 0,
	}
	rule.findings == {finding({"over": ["cpu"]})} with input as facts
}
