# vLLM's XPU image, with the wheels that a pod would otherwise add as it starts. It has a NIXL of its own.
# docker build -f images/xpu.Dockerfile -t registry.example.com/dynamo-xpu:1.6.1 images
FROM docker.io/vllm/vllm-openai-xpu:v0.31.0

COPY xpu.txt check.py /opt/tandem/
RUN python3 -m pip install --no-cache-dir --no-deps --require-hashes -r /opt/tandem/xpu.txt

# Pods run as this user, and reach their card through the pool's groups.
WORKDIR /home/tandem
USER 1000:1000
RUN python3 /opt/tandem/check.py nixl
ENTRYPOINT []
