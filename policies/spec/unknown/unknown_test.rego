package podfit.builtin.spec.unknown_test

import data.podfit.builtin.spec.unknown as rule

finding(details) := {"rule": "spec/unknown", "severity": "warn", "details": details}

test_reports_each_remark_of_its_kind if {
	facts := {"remarks": ["unknown", "other", "unknown"]}
	rule.findings == {finding({"remark": 0}), finding({"remark": 2})} with input as facts
}

test_ignores_other_remarks if {
	rule.findings == set() with input as {"remarks": ["other"]}
}
