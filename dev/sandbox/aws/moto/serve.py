"""Serves moto on a free loopback port, which it prints. The routes under /sandbox are for tests."""
import io
import json

import ec2_gaps
import eks_gaps
import judge
from moto.ec2.models import ec2_backends
from moto.eks.models import eks_backends
from moto.iam.models import iam_backends
from moto.server import DomainDispatcherApplication, create_backend_app
from patching import ACCOUNT, backend
from werkzeug import Request, Response
from werkzeug.serving import make_server


def inventory():
    """Everything that the account holds of the kinds that a stack creates."""
    ec2, eks = backend(ec2_backends), backend(eks_backends)
    kinds = {
        "vpc": ec2.vpcs,
        "subnet": [id for zone in ec2.subnets.values() for id in zone],
        "route table": ec2.route_tables,
        "internet gateway": ec2.internet_gateways,
        "nat gateway": [id for id, each in ec2.nat_gateways.items() if each.state != "deleted"],
        "address": [each.allocation_id for each in ec2.addresses],
        # A VPC's default group ends with it, but not in moto.
        "security group": [id for vpc in ec2.groups.values() for id, each in vpc.items() if each.name != "default"],
        "launch template": ec2.launch_templates,
        "volume": ec2.volumes,
        "transit attachment": [id for id, each in ec2.transit_gateway_attachments.items() if each.state != "deleted"],
        "placement group": ec2_gaps.placement_groups,
        "activation": ec2_gaps.activations,
        "role": [each.name for each in iam_backends[ACCOUNT]["global"].roles.values()],
        "cluster": eks.clusters,
        "node group": [name for cluster in eks.clusters.values() for name in cluster.nodegroups],
        "part of a cluster": [name for _, _, name in eks_gaps.children],
        "access policy": [arn for held in eks_gaps.policies.values() for arn in held],
    }
    return sorted(f"{kind} {id}" for kind, ids in kinds.items() for id in ids)


def answer(request):
    if request.path == "/sandbox/inventory":
        return 200, [each for each in inventory() if each not in defaults]
    if request.path == "/sandbox/catalog":
        ec2_gaps.catalog.update(request.get_json(force=True))
        return 200, ec2_gaps.catalog
    if request.path == "/sandbox/calls":
        return 200, judge.calls
    if request.headers.get("X-Amz-Target", "").endswith("ServiceQuota"):
        asked = request.get_json(force=True)
        arn = f"arn:aws:servicequotas:::ec2/{asked['QuotaCode']}"
        return 200, {"Quota": {**asked, "QuotaArn": arn, "Value": ec2_gaps.catalog["vcpuQuota"]}}
    if request.path.startswith("/v20180820/tags/"):
        return 200, "<ListTagsForResourceResult><Tags/></ListTagsForResourceResult>"
    return eks_gaps.answer(request)


moto = DomainDispatcherApplication(create_backend_app)


def application(environ, start_response):
    sent = Request(environ).get_data()
    environ["wsgi.input"] = io.BytesIO(sent)
    judge.record(Request(environ), sent)
    status, body = answer(Request(environ)) or (None, None)
    text = body if isinstance(body, str) else json.dumps(body)
    responder = Response(text, status, mimetype="application/json") if status else moto
    return responder(environ, start_response)


# The default VPC and its parts. Asking also makes moto's region, which two threads would each make for themselves.
defaults = inventory()
server = make_server("127.0.0.1", 0, application, threaded=True)
print(server.server_port, flush=True)
server.serve_forever()
