package podfit.lib.pod_test

import data.podfit.lib.pod

test_containers_include_init_containers if {
	spec := {"initContainers": [{"name": "fetch"}], "containers": [{"name": "main"}]}
	pod.containers == {{"name": "fetch"}, {"name": "main"}} with input as {"object": {"spec": spec}}
}

test_a_subject_without_a_pod_has_no_containers if {
	pod.containers == set() with input as {"object": null}
}

test_a_resource_that_is_left_out_is_zero if {
	demand := {"demand": {"requests": {"cpu": 500}}}
	pod.requested("cpu") == 500 with input as demand
	pod.requested("memory") == 0 with input as demand
}
