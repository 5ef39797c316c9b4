# Dynamo and NIXL on Intel's vllm-gaudi image, for Gaudi 2 and Gaudi 3.
# docker build -f images/gaudi.Dockerfile -t registry.example.com/dynamo-gaudi:1.4.2 images
FROM vault.habana.ai/gaudi-docker/1.24.1/ubuntu24.04/habanalabs/vllm-0.26.0-ptupstream-2.11.0:latest

# NIXL's published wheel has no Gaudi transport. The image's own installer builds one that has, with its UCX inside.
RUN python3 /workspace/vllm-gaudi/install_nixl.py

# Dynamo's vllm extra would replace vLLM and PyTorch with their CUDA builds.
RUN pip install --no-cache-dir ai-dynamo==1.4.2 blake3 uvloop

# The frontend and the download run as this user. Tandem runs a Gaudi worker as root, for SYS_NICE.
WORKDIR /home/tandem
USER 1000:1000
RUN python3 -c "import dynamo.frontend.main, huggingface_hub, importlib.metadata as installed; installed.version('nixl')"
ENTRYPOINT []
