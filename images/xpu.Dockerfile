# Dynamo on vLLM's XPU image, which already holds NIXL and a UCX built for Level Zero.
# docker build -f images/xpu.Dockerfile -t registry.example.com/dynamo-xpu:1.6.1 images
FROM docker.io/vllm/vllm-openai-xpu:v0.31.0

# Dynamo's vllm extra would replace vLLM, PyTorch and NIXL with their CUDA builds.
RUN uv pip install --no-cache --python /opt/venv/bin/python3 ai-dynamo==1.6.1 blake3 uvloop

# Pods run as this user, and reach their card through the pool's groups.
WORKDIR /home/tandem
USER 1000:1000
RUN python3 -c "import dynamo.frontend.main, huggingface_hub, importlib.metadata as installed; installed.version('nixl')"
ENTRYPOINT []
