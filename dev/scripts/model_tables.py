"""Prints what the installed vLLM and transformers know of models. It reads their source, and imports neither."""

import ast
import json
import sysconfig
from pathlib import Path

packages = Path(sysconfig.get_path("purelib"))


def assignments(path):
    """The value of each name that a module assigns at its top level, as syntax."""
    found = {}
    for node in ast.parse((packages / path).read_text()).body:
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            found.setdefault(getattr(target, "id", None), node.value)
    return found


def entries(table):
    return {key.value: value for key, value in zip(table.keys, table.values) if key}


def transcribing_classes():
    sources = (path.read_text() for path in (packages / "vllm").rglob("*.py"))
    modules = (ast.parse(source) for source in sources if "supports_transcription_only = True" in source)
    classes = (node for module in modules for node in module.body if isinstance(node, ast.ClassDef))
    return {node.name for node in classes if "supports_transcription_only = True" in map(ast.unparse, node.body)}


def config_types():
    own = assignments("vllm/transformers_utils/config.py")["_CONFIG_REGISTRY"]
    types = {word.arg for word in own.keywords if word.arg}
    types |= {key for word in own.keywords if not word.arg for key in entries(word.value)}
    mapping = assignments("transformers/models/auto/auto_mappings.py")["CONFIG_MAPPING_NAMES"]
    return types | {pair.elts[0].value for pair in mapping.args[0].elts}


registry = assignments("vllm/model_executor/models/registry.py")
served = [table.id for table in registry["_VLLM_MODELS"].values if table.id != "_SPECULATIVE_DECODING_MODELS"]
models = {name: value for table in served for name, value in entries(registry[table]).items()}
transcribing = transcribing_classes()
backends = next(
    node
    for node in ast.parse((packages / "vllm/v1/attention/backends/registry.py").read_text()).body
    if getattr(node, "name", None) == "AttentionBackendEnum"
)
tables = {
    "architectures": list(models),
    "dropped": ast.literal_eval(registry["_PREVIOUSLY_SUPPORTED_MODELS"]),
    "transcribers": [name for name, value in models.items() if ast.literal_eval(value)[1] in transcribing],
    "configTypes": list(config_types()),
    "attentionBackends": [node.targets[0].id for node in backends.body if isinstance(node, ast.Assign)],
}
print(json.dumps(tables))
