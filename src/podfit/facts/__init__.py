"""The typed facts that Rego judges. Python narrows thousands of nodes to the few that matter; Rego decides."""
