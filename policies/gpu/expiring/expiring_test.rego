package podfit.builtin.gpu.expiring_test

import data.podfit.builtin.gpu.expiring as rule

finding(details) := {"rule": "gpu/expiring", "severity": "warn", "details": details}

test_warns_within_a_week if {
	facts := {
		"accelerators": {"devices": [{"named": ["T4"]}], "count": 1, "total": 1},
		"approvals": [{"name": "a", "models": ["T4"], "per_pod": 2, "expires": 604801000}],
		"now": 1000,
		"grace": 0,
	}
	rule.findings == {finding({"approval": "a", "expires": 604801000, "models": ["T4"]})} with input as facts
}

test_is_silent_before_that if {
	facts := {
		"accelerators": {"devices": [{"named": ["T4"]}], "count": 1, "total": 1},
		"approvals": [{"name": "a", "models": ["T4"], "per_pod": 2, "expires": 604801001}],
		"now": 1000,
		"grace": 0,
	}
	rule.findings == set() with input as facts
}

test_is_silent_if_another_lasts if {
	facts := {
		"accelerators": {"devices": [{"named": ["T4"]}], "count": 1, "total": 1},
		"approvals": [
			{"name": "a", "models": ["T4"], "per_pod": 2, "expires": 2000},
			{"name": "a", "models": ["T4"], "per_pod": 2},
		],
		"now": 1000,
		"grace": 0,
	}
	rule.findings == set() with input as facts
}

test_is_silent_once_it_has_ended if {
	facts := {
		"accelerators": {"devices": [{"named": ["T4"]}], "count": 1, "total": 1},
		"approvals": [{"name": "a", "models": ["T4"], "per_pod": 2, "expires": 999}],
		"now": 1000,
		"grace": 0,
	}
	rule.findings == set() with input as facts
}
