package podfit.builtin.spec.deprecated_test

import data.podfit.builtin.spec.deprecated as rule

finding(details) := {"rule": "spec/deprecated", "severity": "note", "details": details}

test_reports_each_remark_of_its_kind if {
	facts := {"remarks": ["deprecated", "other", "deprecated"]}
	rule.findings == {finding({"remark": 0}), finding({"remark": 2})} with input as facts
}

test_ignores_other_remarks if {
	rule.findings == set() with input as {"remarks": ["other"]}
}
