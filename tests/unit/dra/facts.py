"""What the tasks would read from a cluster that has these objects."""

from plugins.module_utils._dra.claims.fetch import ClaimQuery, Snapshot
from plugins.module_utils._dra.claims.model import read_claim, read_pod
from plugins.module_utils._dra.claims.room import read_resident
from plugins.module_utils._dra.model import ClusterState
from plugins.module_utils._dra.nodes import read_node
from plugins.module_utils._dra.scheduler import Scheduler
from plugins.module_utils._dra.versions import read_classes, read_extended_classes, read_holds, read_rule, read_slice

EVERYTHING = ClaimQuery(None, every_resource=True)


def facts(objects, minor):
    """`minor` is a release such as 34, or one with its patch number, such as (36, 3)."""

    def of(kind, read):
        return [read(made) for made in objects if made["kind"] == kind]

    classes = list({made["metadata"]["name"]: made for made in of("DeviceClass", dict)}.values())
    claims = {(one.namespace, one.name): one for one in of("ResourceClaim", read_claim)}
    cluster = ClusterState(
        of("ResourceSlice", read_slice),
        [hold for holds in of("ResourceClaim", read_holds) for hold in holds],
        of("DeviceTaintRule", read_rule),
        read_classes(classes),
        list({node.name: node for node in of("Node", read_node)}.values()),
        read_extended_classes(classes),
    )
    pending = [one for one in claims.values() if not one.holder]
    residents = [read_resident(made) for made in of("Pod", dict) if "nodeName" in made["spec"]]
    scheduler = Scheduler(*minor) if isinstance(minor, tuple) else Scheduler(minor)
    return Snapshot(pending, claims, of("Pod", read_pod), cluster, scheduler, residents)
