# Intel's vllm-gaudi image for Gaudi 2 and Gaudi 3, with the wheels that a pod would otherwise add as it starts.
# docker build -f images/gaudi.Dockerfile -t registry.example.com/dynamo-gaudi:1.4.2 images
# For kvTransfer: direct, add --build-arg KV_TRANSFER=direct.
ARG KV_TRANSFER=host

FROM vault.habana.ai/gaudi-docker/1.24.1/ubuntu24.04/habanalabs/vllm-0.26.0-ptupstream-2.11.0:latest AS host
# The base lists /root here too, which the pods' user cannot read.
ENV PYTHONPATH=/usr/lib/habanalabs/
COPY gaudi.txt check.py /opt/tandem/
RUN python3 -m pip install --no-cache-dir --no-deps --require-hashes -r /opt/tandem/gaudi.txt

# The image's own install_nixl.py cannot build a NIXL from 1.0 on. The UCX commit and its flags are that script's.
FROM host AS direct
ARG NIXL_VERSION=1.3.2
ARG UCX_REVISION=1df7b045d36c1e84f2fe9f251de83fb9103fc80e
ENV LD_LIBRARY_PATH=/opt/ucx/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
COPY install-nixl.sh /opt/tandem/
RUN apt-get update \
    && apt-get install -y --no-install-recommends autoconf automake build-essential git libtool pkg-config \
    && rm -rf /var/lib/apt/lists/* \
    && bash /opt/tandem/install-nixl.sh "$NIXL_VERSION" "$UCX_REVISION" --with-gaudi=yes --with-mlx5=no

FROM ${KV_TRANSFER}
# The frontend and the download run as this user. Tandem runs a Gaudi worker as root, for SYS_NICE.
WORKDIR /home/tandem
USER 1000:1000
# The cards' plugin would write its log where this user may not.
RUN TORCH_DEVICE_BACKEND_AUTOLOAD=0 python3 /opt/tandem/check.py nixl
ENTRYPOINT []
