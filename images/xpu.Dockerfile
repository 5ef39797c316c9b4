# Dynamo and NIXL on vLLM's XPU image.
# docker build -f images/xpu.Dockerfile -t registry.example.com/dynamo-xpu:1.6.1 images
FROM docker.io/vllm/vllm-openai-xpu:v0.31.0

# The base has an older NIXL than Dynamo pins, and its UCX has no headers. This UCX is the one that NIXL builds with.
ARG NIXL_VERSION=1.4.1
ARG UCX_REVISION=v1.22.0
COPY install-nixl.sh check.py /opt/tandem/
RUN apt-get update \
    && apt-get install -y --no-install-recommends autoconf automake libibverbs-dev librdmacm-dev libtool pkg-config \
    && rm -rf /var/lib/apt/lists/* /opt/ucx \
    && bash /opt/tandem/install-nixl.sh "$NIXL_VERSION" "$UCX_REVISION" --with-ze=yes

# Dynamo's vllm extra would replace vLLM, PyTorch and NIXL with their CUDA builds.
RUN uv pip install --no-cache --python /opt/venv/bin/python3 ai-dynamo==1.6.1 blake3 uvloop

# Pods run as this user, and reach their card through the pool's groups.
WORKDIR /home/tandem
USER 1000:1000
RUN python3 /opt/tandem/check.py
ENTRYPOINT []
