"""A caller's reach as SQL conditions. They name the job `j`, and take their values from `parameters`."""

from razbor.contracts.keys import Reach


def parameters(reach: Reach) -> dict[str, object]:
    values: dict[str, object] = {"reach_tasks": list(reach.tasks or ()), "reach_sender": reach.sender}
    for number, route in enumerate(reach.routes):
        values |= {f"route_question_{number}": route.question, f"route_key_{number}": route.key}
    return values


def of_jobs(reach: Reach) -> str:
    """Routes narrow down a job's rows, and not the jobs. A System One call is its caller's alone."""
    conditions = ["j.call IS NULL"]
    if reach.tasks is not None:
        conditions.append(
            """j.version_id IN (SELECT versions.id FROM versions JOIN tasks ON tasks.id = versions.task_id
                                WHERE tasks.name = ANY(CAST(:reach_tasks AS text[])))"""
        )
    if reach.sender is not None:
        conditions.append("j.sender = :reach_sender AND j.sender <> ''")
    return " AND ".join(conditions)


def of_known_jobs(reach: Reach) -> str:
    """A job that has no row on the routes is none of the caller's business, and nor are its columns."""
    if not reach.routes:
        return of_jobs(reach)
    others = [_on_route(number, "routed") for number in range(1, len(reach.routes))]
    routed = " AND ".join([_means(0, "routed", "routed.answer"), _is_routing(0, "routed"), *others])
    return f"{of_jobs(reach)} AND (SELECT true FROM decisions routed WHERE routed.job_id = j.id AND {routed} LIMIT 1)"


def of_rows(reach: Reach) -> str:
    """For the row `r`."""
    return " AND ".join([of_jobs(reach), *(_on_route(number, "r") for number in range(len(reach.routes)))])


def of_events(reach: Reach) -> str:
    """For the event `e`: those that bring a row to a route or take it away, and its other questions' meanwhile."""
    routes = [
        f"""CASE WHEN {_is_routing(number, "e")}
                 THEN {_means(number, "e", "e.answer")} OR {_means(number, "e", "e.former")}
                 ELSE {_on_route(number, "e")} END"""
        for number in range(len(reach.routes))
    ]
    return " AND ".join([of_jobs(reach), *routes])


def _means(number: int, decision: str, answer: str) -> str:
    """Whether the route's key is the answer, a branch that holds it, or its former name."""
    return f"""({answer} = :route_key_{number} OR (j.version_id, {decision}.slot, {answer}) IN (
        SELECT version_id, slot, answer FROM aliases WHERE key = :route_key_{number}))"""


def _is_routing(number: int, decision: str) -> str:
    """Whether the decision is of the route's question, under that name or a later one."""
    return f"""(j.version_id, {decision}.slot) IN (
        SELECT own.version_id, own.slot FROM learners own JOIN learners named USING (question_id)
        WHERE named.name IS NOT DISTINCT FROM CAST(:route_question_{number} AS text))"""


def _on_route(number: int, row: str) -> str:
    # LIMIT keeps this a look-up for each row, whatever the planner believes.
    return f"""(SELECT true FROM decisions d WHERE d.job_id = {row}.job_id AND d.position = {row}.position
                AND {_means(number, "d", "d.answer")} AND {_is_routing(number, "d")} LIMIT 1)"""
