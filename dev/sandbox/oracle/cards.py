"""Lets vLLM's Gaudi and XPU platforms load on a host without cards. Only native modules and device queries are faked."""

import ast
import importlib.abc
import importlib.machinery
import importlib.metadata
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch
import torch.fx.experimental._config

# vLLM lists a card's experts for its log, from a map that has no values here.
torch.fx.experimental._config.meta_nonzero_assume_all_nonzero = True


class NativeModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers every import from these packages with a mock."""

    def __init__(self, *packages):
        self.packages = packages

    def find_spec(self, name, path, target=None):
        if name.split(".")[0] in self.packages:
            return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        parent, _, child = spec.name.rpartition(".")
        module = getattr(sys.modules[parent], child) if parent else mock.MagicMock(name=spec.name)
        module.__path__ = []
        return module

    def exec_module(self, module):
        pass


class NativeOperators:
    """A namespace of torch.ops that has every operator, but for those that vLLM takes as a sign of CUDA."""

    def __getattr__(self, name):
        if name.startswith(("minimax", "cutlass")):
            raise AttributeError(name)
        return mock.MagicMock(name=name)


# Each question sets the card's memory, by which vLLM chooses its batch.
card = SimpleNamespace(total_memory=0, max_compute_units=256)


def fake_xpu():
    sys.meta_path.insert(0, NativeModules("vllm_xpu_kernels"))
    torch.xpu.is_available = lambda: True
    torch.xpu.device_count = lambda: 64
    torch.xpu.current_device = lambda: 0
    torch.xpu.get_device_name = lambda *_: "Intel(R) Arc(TM) Pro B70 Graphics"
    torch.xpu.get_device_properties = lambda *_: card
    # These describe to PyTorch each operator that exists, so they load while there is none.
    import vllm._custom_ops
    import vllm._xpu_ops

    torch.ops._C = torch.ops._xpu_C = NativeOperators()


def load_gaudi_plugin():
    """vllm-gaudi is on no package index. This makes a checkout of it visible, with the entry points of its setup.py."""
    checkout = Path(os.environ["GAUDI_PLUGIN"])
    setup = ast.parse((checkout / "setup.py").read_text())
    [groups] = [ast.literal_eval(n.value) for n in ast.walk(setup) if getattr(n, "arg", None) == "entry_points"]
    added = [importlib.metadata.EntryPoint(*line.split(" = "), group) for group in groups for line in groups[group]]
    every = importlib.metadata.EntryPoints([*importlib.metadata.entry_points(), *added])
    importlib.metadata.entry_points = every.select
    sys.path.append(str(checkout))


def fake_gaudi():
    load_gaudi_plugin()
    sys.meta_path.insert(0, NativeModules("habana_frameworks", "neural_compressor"))
    import habana_frameworks.torch as bridge

    bridge.utils.internal.is_lazy.return_value = False
    torch._dynamo.register_backend(lambda graph, _: graph, name="hpu_backend")
    torch.hpu = mock.MagicMock(name="torch.hpu")
    torch.hpu.current_device.return_value = 0
    version = importlib.metadata.version
    importlib.metadata.version = lambda name: "3.7" if name == "neural_compressor_pt" else version(name)
    torch.ops.hpu = NativeOperators()
    os.environ.update(VLLM_HW="gaudi3", VLLM_BUILD="1.24.1.0", VLLM_VLLM_GAUDI_COMMIT="none")


class OnMeta(torch.overrides.TorchFunctionMode):
    """Puts on the meta device the tensors that a layer asks to have on its card."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.Tensor.item and args[0].is_meta:
            return 0
        kwargs = dict(kwargs or {})
        if kwargs.get("device") is not None and str(kwargs["device"]) != "cpu":
            kwargs["device"] = "meta"
        if function is torch.Tensor.to and len(args) > 1 and str(args[1]).startswith(("hpu", "xpu")):
            args = (args[0], "meta", *args[2:])
        return function(*args, **kwargs)


fakes = {"xpu": fake_xpu, "gaudi": fake_gaudi}
