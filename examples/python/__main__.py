import pulumi
import pulumi_tandem as tandem

gaudi = tandem.NodePool("gaudi", accelerator="gaudi3", nodes=["gaudi-01"])

chat = tandem.ServingGraph(
    "chat",
    engine="vllm-serve",
    model="Qwen/Qwen3-8B",
    pools={"gaudi": gaudi},
    proxy=tandem.ProxySettingsArgs(replicas=2),
)

pulumi.export("url", chat.outputs.url)
