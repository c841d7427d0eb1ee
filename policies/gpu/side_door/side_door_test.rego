package podfit.builtin.gpu.side_door_test

import data.podfit.builtin.gpu.side_door as rule

finding(details) := {"rule": "gpu/side-door", "severity": "deny", "details": details}

test_denies_each_door if {
	facts := {"exposure": {"doors": 2, "lands": true, "unseen_pools": false}}
	rule.findings == {finding({"door": 0}), finding({"door": 1})} with input as facts
}

test_denies_when_pools_are_unseen if {
	facts := {"exposure": {"doors": 1, "lands": false, "unseen_pools": true}}
	rule.findings == {finding({"door": 0})} with input as facts
}

test_allows_off_accelerator_pools if {
	rule.findings == set() with input as {"exposure": {"doors": 1, "lands": false, "unseen_pools": false}}
}

test_allows_with_no_door if {
	rule.findings == set() with input as {"exposure": {"doors": 0, "lands": true, "unseen_pools": false}}
}
