# METADATA
# title: The built-in rules, gathered
package podfit.builtin_main

# METADATA
# description: Every finding of every package under podfit.builtin, less those that the settings turn off.
# entrypoint: true
findings contains finding if {
	some finding in data.podfit.builtin[_][_].findings
	finding.severity != "off"
}
