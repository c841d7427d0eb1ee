package podfit.builtin.spec.lowered_test

import data.podfit.builtin.spec.lowered as rule

finding(details) := {"rule": "spec/lowered", "severity": "deny", "details": details}

test_reports_each_remark_of_its_kind if {
	facts := {"remarks": ["lowered", "other", "lowered"]}
	rule.findings == {finding({"remark": 0}), finding({"remark": 2})} with input as facts
}

test_ignores_other_remarks if {
	rule.findings == set() with input as {"remarks": ["other"]}
}
