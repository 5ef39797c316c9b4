# Generated from plan/pods/dynamo-scripts.ts. Change that, and run: npm run generate
import os, sys

# No card or adapter is at hand.
os.environ["UCX_TLS"] = "tcp"

import dynamo.frontend.main

if sys.argv[1:] == ["nixl"]:
    import torch
    from nixl._api import nixl_agent, nixl_agent_config
    if "UCX" not in nixl_agent("check", nixl_agent_config(backends=["UCX"])).backends:
        sys.exit("NIXL cannot start UCX.")
