# vLLM's CPU image, with the wheels that a pod would otherwise add as it starts.
# docker build -f images/cpu.Dockerfile -t registry.example.com/dynamo-cpu:1.6.1 images
FROM docker.io/vllm/vllm-openai-cpu:v0.31.0

COPY cpu.txt check.py /opt/tandem/
RUN python3 -m pip install --no-cache-dir --no-deps --require-hashes -r /opt/tandem/cpu.txt

# Pods run as this user.
WORKDIR /home/tandem
USER 1000:1000
RUN python3 /opt/tandem/check.py nixl
ENTRYPOINT []
