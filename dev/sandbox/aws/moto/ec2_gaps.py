"""Placement groups and SSM activations, which moto lacks, and the offerings and images that Tandem asks about."""
import json
import uuid

from moto.core.responses import ActionResult, EmptyResult
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.models import nat_gateways, transit_gateway_attachments
from moto.ec2.responses import EC2Response
from moto.ssm.responses import SimpleSystemManagerResponse as SSMResponse
from patching import REGION, action, after

placement_groups, activations = {}, {}

# All invented. A test changes them as AWS might. Types that are not listed are in every zone.
catalog = {
    "offerings": {"dl1.24xlarge": [REGION + "b", REGION + "c"], "dl2q.24xlarge": [REGION + "c"]},
    "ubuntuImage": "ami-0000000000000aaaa",
    "addonVersion": "v1.0.0-eksbuild.1",
    "vcpuQuota": 192,
    "groupStatus": "ACTIVE",
}


@action(EC2Response)
def describe_instance_type_offerings(self):
    (name,) = self._filters_from_querystring()["instance-type"]
    zones = catalog["offerings"].get(name, [zone.name for zone in self.ec2_backend.describe_availability_zones()])
    offerings = [{"InstanceType": name, "Location": zone, "LocationType": "availability-zone"} for zone in zones]
    return ActionResult({"InstanceTypeOfferings": offerings})


@action(SSMResponse)
def get_parameter(self):
    name = self._get_param("Name")
    if not name.startswith("/aws/service/canonical/ubuntu/eks/"):
        return json.dumps({"__type": "ParameterNotFound"}), {"status": 400}
    return json.dumps({"Parameter": {"Name": name, "Type": "String", "Value": catalog["ubuntuImage"], "Version": 1}})


@after(nat_gateways.NatGatewayBackend, "create_nat_gateway")
def mark_primary_address(_, gateway):
    gateway.address_set[0]["isPrimary"] = True


@after(EC2Response, "create_launch_template")
def keep_own_tags_out_of_data(self, _):
    data = self.ec2_backend.get_launch_template_by_name(self._get_param("LaunchTemplateName")).default_version().data
    data["TagSpecifications"] = [s for s in data.get("TagSpecifications", []) if s["ResourceType"] != "launch-template"]


@after(EC2Response, "create_transit_gateway_vpc_attachment")
def keep_attachment_tags(self, _):
    newest = list(self.ec2_backend.transit_gateway_attachments)[-1]
    self.ec2_backend.create_tags([newest], self._parse_tag_specification()["transit-gateway-attachment"])


@after(transit_gateway_attachments.TransitGatewayAttachmentBackend, "delete_transit_gateway_vpc_attachment")
def list_as_deleted(ec2, attachment):
    ec2.transit_gateway_attachments[attachment.id] = attachment


@action(EC2Response)
def create_placement_group(self):
    name, tags = self._get_param("GroupName"), self._parse_tag_specification().get("placement-group", {})
    placement_groups[name] = {
        "GroupName": name,
        "GroupId": "pg-" + uuid.uuid4().hex[:17],
        "State": "available",
        "Strategy": self._get_param("Strategy"),
        "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
    }
    return ActionResult({"PlacementGroup": placement_groups[name]})


@action(EC2Response)
def describe_placement_groups(self):
    names = self._get_param("GroupNames", [])
    if not set(names) <= set(placement_groups):
        raise EC2ClientError("InvalidPlacementGroup.Unknown", "no such placement group")
    return ActionResult({"PlacementGroups": [placement_groups[name] for name in names or placement_groups]})


@action(EC2Response)
def delete_placement_group(self):
    del placement_groups[self._get_param("GroupName")]
    return EmptyResult()


@action(SSMResponse)
def create_activation(self):
    id = str(uuid.uuid4())
    activations[id] = {"ExpirationDate": 4102444800, **json.loads(self.body), "ActivationId": id}
    return json.dumps({"ActivationId": id, "ActivationCode": uuid.uuid4().hex[:20]})


@action(SSMResponse)
def describe_activations(self):
    ids = json.loads(self.body)["Filters"][0]["FilterValues"]
    return json.dumps({"ActivationList": [activations[id] for id in ids if id in activations]})


@action(SSMResponse)
def delete_activation(self):
    del activations[self._get_param("ActivationId")]
    return "{}"
