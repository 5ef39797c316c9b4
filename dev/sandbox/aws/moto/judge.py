"""Records each request, with what AWS's own model of its API, from botocore, finds wrong in it. Moto checks little."""
import functools
import json
import re
from urllib.parse import parse_qsl

import botocore.session
from botocore.validate import ParamValidator

calls = []

# Signing names that are not the model's name.
MODELS = {"tagging": "resourcegroupstaggingapi", "servicequotas": "service-quotas"}
SCALARS = {"integer": int, "long": int, "double": float, "float": float, "boolean": json.loads}


@functools.cache
def model_of(service):
    return botocore.session.get_session().get_service_model(MODELS.get(service, service))


def from_form(shape, key, form, ec2):
    """Takes a value out of a form, as botocore's serializers would have put it in."""
    if key and not any(each == key or each.startswith(key + ".") for each in form):
        return None
    if shape.type_name == "structure":
        found = {}
        for name, member in shape.members.items():
            wire = member.serialization.get("name", name)
            if ec2:
                wire = member.serialization.get("queryName", wire[0].upper() + wire[1:])
            found[name] = from_form(member, f"{key}.{wire}".lstrip("."), form, ec2)
        return {name: value for name, value in found.items() if value is not None}
    if shape.type_name == "list":
        form.pop(key, None)  # An empty list.
        items, prefix = [], key if ec2 else f"{key}.member"
        while (item := from_form(shape.member, f"{prefix}.{len(items) + 1}", form, ec2)) is not None:
            items.append(item)
        return items
    return SCALARS.get(shape.type_name, str)(form.pop(key))


def breaches(shape, value, path):
    """What botocore's validator leaves to the server: enumerations, patterns and greatest lengths."""
    rules = shape.metadata
    size = len(value) if hasattr(value, "__len__") else value
    if "max" in rules and size > rules["max"]:
        yield f"{path} is over {rules['max']}"
    if shape.type_name == "structure":
        for name, item in value.items():
            yield from breaches(shape.members[name], item, f"{path}.{name}")
    elif shape.type_name == "list":
        for item in value:
            yield from breaches(shape.member, item, path)
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from breaches(shape.key, key, path)
            yield from breaches(shape.value, item, f"{path}.{key}")
    elif "enum" in rules and value not in rules["enum"]:
        yield f"{path} may not be {value}"
    # Python lacks Java's classes of characters.
    elif "pattern" in rules and "\\p" not in rules["pattern"] and not re.search(rules["pattern"], value):
        yield f"{path} does not match {rules['pattern']}"


def read(model, request, body):
    """The request's operation and its parameters, and the names in a form that the model lacks."""
    if "X-Amz-Target" in request.headers:
        return model.operation_model(request.headers["X-Amz-Target"].rpartition(".")[2]), json.loads(body), []
    if model.protocol in ("ec2", "query"):
        form = dict(parse_qsl(body.decode(), keep_blank_values=True))
        operation, _ = model.operation_model(form.pop("Action")), form.pop("Version")
        shape = operation.input_shape
        return operation, from_form(shape, "", form, model.protocol == "ec2") if shape else {}, list(form)
    path = request.environ["RAW_URI"].partition("?")[0]
    for operation in map(model.operation_model, model.operation_names):
        found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.http["requestUri"]), path)
        if found and operation.http["method"] == request.method:
            parameters = json.loads(body or "{}")
            for name, member in operation.input_shape.members.items():
                value = {**request.args, **found.groupdict()}.get(member.serialization.get("name"))
                if value is not None and "location" in member.serialization:
                    parameters[name] = [value] if member.type_name == "list" else SCALARS.get(member.type_name, str)(value)
            return operation, parameters, []
    raise LookupError(f"no operation is {request.method} {path}")


def record(request, body):
    signed = re.search(r"Credential=[^/]+/\d+/[^/]+/([^/]+)/", request.headers.get("Authorization", ""))
    # Only the bootstrap stack calls S3, which speaks XML.
    if not signed or signed[1] == "s3":
        return
    call = {"action": signed[1], "byCli": "aws-cli" in request.headers.get("User-Agent", "")}
    try:
        operation, parameters, unknown = read(model_of(signed[1]), request, body)
        call.update(action=f"{signed[1].replace('tagging', 'tag')}:{operation.name}", parameters=parameters)
        call["faults"] = [f"{name} is unknown" for name in unknown]
        if shape := operation.input_shape:
            report = ParamValidator().validate(parameters, shape)
            call["faults"] += [report.generate_report()] if report.has_errors() else breaches(shape, parameters, "")
    except Exception as error:
        call["faults"] = [repr(error)]
    calls.append(call)
