package podfit.builtin.spec.invalid_test

import data.podfit.builtin.spec.invalid as rule

finding(details) := {"rule": "spec/invalid", "severity": "deny", "details": details}

test_reports_each_remark_of_its_kind if {
	facts := {"remarks": ["invalid", "other", "invalid"]}
	rule.findings == {finding({"remark": 0}), finding({"remark": 2})} with input as facts
}

test_ignores_other_remarks if {
	rule.findings == set() with input as {"remarks": ["other"]}
}
