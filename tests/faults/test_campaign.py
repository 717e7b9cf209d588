"""The quick form: every kind of fault once, on short leases."""

import os

from faults import campaign
from faults.cluster import Cluster
from faults.strikes import FAULTS


def test_nothing_is_lost_under_every_kind_of_fault(tmp_path, server_programs):
    plan = campaign.Plan(
        seed=int(os.environ.get("FAULTS_SEED", "0")),
        faults=len(FAULTS),
        rows=2_000,
        at_once=11,
        longest_outage=1.5,
        row_seconds=0.01,
        backlog=300,
    )
    with Cluster(tmp_path, disk_megabytes=200, lease_seconds=2) as cluster:
        cluster.add_worker()
        cluster.add_worker()
        outcome = campaign.run(cluster, plan)
    assert outcome.broken == {}
    assert outcome.counts["acknowledged as reviewed"] and outcome.counts["rows of several questions"]
