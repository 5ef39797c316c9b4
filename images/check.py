# The last step of every image. It needs no card, and fails the build where a pod could not start.
import importlib.metadata
import os

# The builder has no card for PyTorch or UCX to find.
os.environ.update(TORCH_DEVICE_BACKEND_AUTOLOAD="0", UCX_TLS="tcp")

import dynamo.frontend.main
import huggingface_hub
from nixl._api import nixl_agent, nixl_agent_config

installed = importlib.metadata.version("nixl")
pins = [each for each in importlib.metadata.requires("ai-dynamo") if each.startswith("nixl") and "vllm" in each]
assert any(f"=={installed};" in pin for pin in pins), f"The image has NIXL {installed}, and Dynamo pins {pins}."
assert "UCX" in nixl_agent("check", nixl_agent_config(backends=["UCX"])).backends, "NIXL cannot start UCX."
