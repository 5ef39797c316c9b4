# Dynamo and NIXL on vLLM's CPU image.
# docker build -f images/cpu.Dockerfile -t registry.example.com/dynamo-cpu:1.6.1 images
FROM docker.io/vllm/vllm-openai-cpu:v0.31.0

# Dynamo's vllm extra would replace vLLM and PyTorch with their CUDA builds. Despite its name, nixl-cu12 moves host
# memory without CUDA.
RUN uv pip install --no-cache --python /opt/venv/bin/python3 ai-dynamo==1.6.1 blake3 uvloop \
    && uv pip install --no-cache --python /opt/venv/bin/python3 --no-deps nixl==1.4.1 nixl-cu12==1.4.1
COPY check.py /opt/tandem/

# Pods run as this user.
WORKDIR /home/tandem
USER 1000:1000
RUN python3 /opt/tandem/check.py
ENTRYPOINT []
