"""What moto's EKS lacks. Every cluster is the sandbox's, and a node group with nodes labels the sandbox's one node."""
import base64
import os
import re
import subprocess
import uuid
from pathlib import Path
from urllib.parse import unquote

from ec2_gaps import catalog
from moto.ec2.models import ec2_backends
from moto.eks import models
from moto.eks.responses import EKSResponse
from patching import ACCOUNT, REGION, after, backend

# Add-ons, access entries and their policies are only stored and given back. Nothing checks them.
children, policies, associations = {}, {}, {}
models.DEFAULT_REMOTE_ACCESS = None


@after(EKSResponse, "create_cluster")
def complete_cluster(self, _):
    ec2, cluster = backend(ec2_backends), self.eks_backend.clusters[self._get_param("name")]
    vpc = ec2.get_subnet(cluster.resources_vpc_config["subnetIds"][0]).vpc_id
    group = ec2.create_security_group("eks-cluster-sg-" + cluster.name, "Made by EKS", vpc)
    cluster.resources_vpc_config.update(vpcId=vpc, clusterSecurityGroupId=group.id)
    cluster.access_config = self._get_param("accessConfig")
    cluster.deletion_protection = self._get_param("deletionProtection")
    cluster.endpoint = "https://127.0.0.1:6443"
    authority = Path(os.environ["TANDEM_SANDBOX"], "ca.crt").read_bytes()
    cluster.certificate_authority = {"data": base64.b64encode(authority).decode()}


@after(models.EKSBackend, "delete_cluster")
def delete_security_group(_, cluster):
    backend(ec2_backends).delete_security_group(group_id=cluster.resources_vpc_config["clusterSecurityGroupId"])


def label_node(group, present):
    changes = [f"{key}={value}" if present else f"{key}-" for key, value in group.labels.items()]
    nodes = "--all" if present else "--selector=" + ",".join(f"{key}={value}" for key, value in group.labels.items())
    subprocess.run(["kubectl", "label", "nodes", nodes, "--overwrite", *changes], check=True, capture_output=True)


@after(EKSResponse, "create_nodegroup", "update_nodegroup_config")
def follow_size(self, _):
    group = self.eks_backend.describe_nodegroup(self._get_param("name"), self._get_param("nodegroupName"))
    group.update_config = self._get_param("updateConfig") or group.update_config
    label_node(group, group.scaling_config["desiredSize"] > 0)


@after(models.EKSBackend, "describe_nodegroup")
def report_status(_, group):
    group.status = catalog["groupStatus"]


@after(models.EKSBackend, "delete_nodegroup")
def leave(_, group):
    label_node(group, False)


def answer(request):
    """The status and body for a request that moto has no route for, or nothing."""
    path, method = request.environ["RAW_URI"].partition("?")[0], request.method
    if path == "/addons/supported-versions":
        version = {"addonVersion": catalog["addonVersion"], "compatibilities": [{"defaultVersion": True}]}
        return 200, {"addons": [{"addonName": request.args["addonName"], "addonVersions": [version]}]}
    if "/pod-identity-associations/" in path:
        return 200, {"association": associations[path.rpartition("/")[2]]}
    listed = re.fullmatch(r"/clusters/([^/]+)/node-groups", path)
    if listed and listed[1] not in backend(models.eks_backends).clusters:
        return 404, {"__type": "ResourceNotFoundException"}
    found = re.fullmatch(r"/clusters/([^/]+)/(updates|addons|access-entries|update-config)/?([^/]*)/?(.*)", path)
    if not found:
        return None
    cluster, kind, name, rest = map(unquote, found.groups())
    body = request.get_json(force=True, silent=True) or {}
    done = 200, {"update": {"id": name or str(uuid.uuid4()), "status": "Successful"}}
    if kind == "update-config":
        stored = backend(models.eks_backends).clusters[cluster]
        stored.resources_vpc_config.update(body.get("resourcesVpcConfig", {}))
        stored.deletion_protection = body.get("deletionProtection", stored.deletion_protection)
    if kind in ("updates", "update-config"):
        return done
    if rest.startswith("access-policies"):
        held = policies.setdefault((cluster, name), {})
        if method == "POST":
            held[body["policyArn"]] = {**body, "associatedAt": 0, "modifiedAt": 0}
        elif method == "DELETE":
            held.pop(rest.partition("/")[2], None)
        return 200, {"associatedAccessPolicies": list(held.values())}
    shape, key = {"addons": ("addon", "addonName"), "access-entries": ("accessEntry", "principalArn")}[kind]
    if method == "POST" and not name:
        name = body[key]
        arn = f"arn:aws:eks:{REGION}:{ACCOUNT}:{shape}/{cluster}/{uuid.uuid4()}"
        # EKS answers with the associations' ARNs, and the provider then asks for each.
        asked = {f"a-{uuid.uuid4().hex[:17]}": each for each in body.get("podIdentityAssociations", [])}
        associations.update(asked)
        identities = [f"arn:aws:eks:{REGION}:{ACCOUNT}:podidentityassociation/{cluster}/{id}" for id in asked]
        made = {"clusterName": cluster, shape + "Arn": arn, "status": "ACTIVE", "createdAt": 0, "modifiedAt": 0}
        children[cluster, kind, name] = {**body, **made, "podIdentityAssociations": identities}
    if (cluster, kind, name) not in children:
        return 404, {"__type": "ResourceNotFoundException"}
    return 200, {shape: (children.pop if method == "DELETE" else children.get)((cluster, kind, name))}
