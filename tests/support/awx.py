"""The extra variables that AWX gives a job by itself."""

_NAMES = {
    "job": "id launch_type scm_branch template_id template_name",
    "workflow_job": "id name launch_type",
    "parent_job_schedule": "id name",
    "schedule": "id name",
    "user": "id name email first_name last_name",
    "inventory": "id name",
    "project": "revision scm_branch",
    "execution": "node",
}
JOB_VARIABLES = {
    f"{product}_{subject}_{field}": "1"
    for product in ("awx", "tower")
    for subject, fields in _NAMES.items()
    for field in fields.split()
}
