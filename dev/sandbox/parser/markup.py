"""Gives a model's words to the real tool and reasoning parsers of vLLM and of Dynamo's frontend.

Reads a JSON list of {program, tools, reasoning, promptEnd, output, request}. `output` is what the model writes, after a
prompt that ends with `promptEnd`. Writes for each the chat's message, or {error}. With no `output`, it writes the names
that vLLM has registered.
"""

import asyncio
import fcntl
import json
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from programs import answer_all

SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 0x1
END = "<|end_of_answer|>"
# What the makers' tokenizers hold as one token. Several parsers look their tags up in the vocabulary.
TAG = re.compile(r"<[|｜][^<>]+>|<[^<>\s]+\|>|\[/?[A-Z_]+\]|</?(?:\w+:)?(?:think|tool_call|arg_key|arg_value)>|｜DSML｜|<\|(?:channel|tool_call)>")

with socket.create_server(("127.0.0.1", 0)) as free:
    PORT = free.getsockname()[1]


def write_model(folder, case, tags):
    """A model with no weights, whose tokens are single bytes and the tags."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: index for index, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([END])
    # vLLM tells a newer Mistral by this token.
    tokenizer.add_tokens([tag for tag in tags if tag != "[ARGS]" or tag in case["output"]])
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    template = "{% for message in messages %}{{ message.content }}{% endfor %}{{ " + json.dumps(case["promptEnd"]) + " }}"
    files = {
        "tokenizer_config.json": {"chat_template": template, "eos_token": END},
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "eos_token_id": tokenizer.token_to_id(END),
            "max_position_embeddings": 8192,
            "num_hidden_layers": 1,
            "vocab_size": tokenizer.get_vocab_size(),
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return tokenizer.encode(case["output"] + END).ids


def ask_vllm(folder, case, tokens):
    """As vLLM's chat route parses an answer that is not streamed."""
    from transformers import PreTrainedTokenizerFast
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
    from vllm.parser import ParserManager

    request = ChatCompletionRequest(model="model", **case["request"])
    parser_class = ParserManager.get_parser(case.get("tools"), case.get("reasoning"), enable_auto_tools=True)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    parser = parser_class(tokenizer, request.tools, chat_template_kwargs=request.chat_template_kwargs or {})
    reasoning, content, calls = parser.parse(case["output"], request, True, model_output_token_ids=tokens[:-1])
    functions = [{"function": {"name": call.name, "arguments": call.arguments}} for call in calls or []]
    return {"content": content, "reasoning": reasoning, "tool_calls": functions}


async def start_worker(runtime, folder, case, tokens):
    """A worker that names its parsers as Dynamo's own do, and always writes the same tokens."""
    from dynamo.llm import ModelInput, ModelRuntimeConfig, ModelType, WorkerType, register_model

    async def generate(request):
        for token in tokens[:-1]:
            yield {"token_ids": [token]}
        yield {"token_ids": tokens[-1:], "finish_reason": "stop"}

    config = ModelRuntimeConfig()
    config.tool_call_parser = case.get("tools")
    config.reasoning_parser = case.get("reasoning")
    endpoint = runtime.endpoint(f"{folder.name}.backend.{folder.name}")
    details = {"worker_type": WorkerType.Aggregated, "runtime_config": config}
    await register_model(ModelInput.Tokens, ModelType.Chat, endpoint, str(folder), folder.name, **details)
    return asyncio.ensure_future(endpoint.serve_endpoint(generate))


async def ask_frontend(folder, case):
    body = json.dumps({"model": folder.name, **case["request"]}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{PORT}/v1/chat/completions", body, {"Content-Type": "application/json"})
    # The frontend takes a while to start, and to find each worker.
    for attempts_left in reversed(range(300)):
        try:
            return json.load(await asyncio.to_thread(urllib.request.urlopen, request))["choices"][0]["message"]
        except OSError as error:
            if not attempts_left or getattr(error, "code", 404) not in (404, 503):
                return {"error": str(error)}
            await asyncio.sleep(0.2)


async def answers_in(root, cases):
    from dynamo.runtime import DistributedRuntime
    from vllm.reasoning import ReasoningParserManager
    from vllm.tool_parsers import ToolParserManager

    tags = sorted({tag for case in cases for tag in TAG.findall(case.get("output", ""))})
    runtime = DistributedRuntime(asyncio.get_running_loop(), "file", "tcp", event_plane="zmq")
    workers = []

    async def answer(folder, case):
        if "output" not in case:
            return {"tools": ToolParserManager.list_registered(), "reasoning": ReasoningParserManager.list_registered()}
        tokens = write_model(folder, case, tags)
        if case["program"] == "vllm":
            return ask_vllm(folder, case, tokens)
        workers.append(await start_worker(runtime, folder, case, tokens))
        return await ask_frontend(folder, case)

    results = await asyncio.gather(*(answer(root / f"case{n}", case) for n, case in enumerate(cases)), return_exceptions=True)
    runtime.shutdown()
    return [{"error": repr(each)} if isinstance(each, Exception) else each for each in results]


def answers(cases):
    if os.getuid() == 0:
        # Root runs this in a network of its own, whose loopback starts out down.
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))
    with tempfile.TemporaryDirectory() as root:
        os.environ |= {"DYN_FILE_KV": f"{root}/discovery", "HOME": root, "DYN_LOG": "error"}
        os.environ |= {"DYN_TCP_RPC_HOST": "127.0.0.1", "DYN_TCP_RESPONSE_STREAM_HOST": "lo"}
        os.environ |= {"DYN_DISCOVERY_BACKEND": "file", "DYN_REQUEST_PLANE": "tcp", "DYN_EVENT_PLANE": "zmq"}
        command = [sys.executable, "-m", "dynamo.frontend", "--http-host", "127.0.0.1", "--http-port", str(PORT)]
        with subprocess.Popen(command) as frontend:
            try:
                return asyncio.run(answers_in(Path(root), cases))
            finally:
                frontend.kill()


answer_all(answers)
