package podfit.builtin_main_test

import data.podfit.builtin_main

unset(severity) := {"rule": "storage/unset", "severity": severity, "details": {}}

test_finds_nothing_in_nothing if {
	builtin_main.findings == set() with input as {}
}

test_settings_change_a_severity if {
	facts := {"storage": {"batch": true}, "levels": {"storage/unset": "deny"}}
	builtin_main.findings == {unset("deny")} with input as facts
}

test_settings_turn_a_rule_off if {
	facts := {"storage": {"batch": true}, "levels": {"storage/unset": "off"}, "exempt": true}
	builtin_main.findings == set() with input as facts
}

test_an_exempt_namespace_gets_only_notes if {
	builtin_main.findings == {unset("note")} with input as {"storage": {"batch": true}, "exempt": true}
}
