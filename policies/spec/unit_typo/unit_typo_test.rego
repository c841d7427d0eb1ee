package podfit.builtin.spec.unit_typo_test

import data.podfit.builtin.spec.unit_typo as rule

finding(details) := {"rule": "spec/unit-typo", "severity": "deny", "details": details}

test_reports_each_remark_of_its_kind if {
	facts := {"remarks": ["unit-typo", "other", "unit-typo"]}
	rule.findings == {finding({"remark": 0}), finding({"remark": 2})} with input as facts
}

test_ignores_other_remarks if {
	rule.findings == set() with input as {"remarks": ["other"]}
}
