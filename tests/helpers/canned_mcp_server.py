"""An MCP server that starts at once, and takes the result of each method from the JSON in its argument.

It writes its process id to the file `pid` in the current folder.
"""

import json
import os
import sys
from pathlib import Path

Path("pid").write_text(str(os.getpid()))
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
results = {"initialize": hello} | json.loads(sys.argv[1])
for message in map(json.loads, sys.stdin):
    result = results.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer), flush=True)
