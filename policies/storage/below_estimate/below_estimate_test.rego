package podfit.builtin.storage.below_estimate_test

import data.podfit.builtin.storage.below_estimate as rule

finding(details) := {"rule": "storage/below-estimate", "severity": "deny", "details": details}

test_denies_under_the_peak if {
	rule.findings == {finding({})} with input as {"storage": {"estimate": 2, "request": 1}}
}

test_denies_no_request if {
	rule.findings == {finding({})} with input as {"storage": {"estimate": 2}}
}

test_allows_the_peak if {
	rule.findings == set() with input as {"storage": {"estimate": 2, "request": 2}}
}
