# METADATA
# title: What the readers noticed
package podfit.lib.remarks

# METADATA
# description: The details of a finding for each remark of one kind.
of_kind(kind) := [{"remark": index} | input.remarks[index] == kind]
