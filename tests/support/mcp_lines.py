"""A stdio server with no SDK, quick to start and badly behaved on request. It echoes what it was sent."""

import json
import os
import subprocess
import sys
import time

print("a banner that is not JSON", flush=True)
print("a word on stderr", file=sys.stderr)
for line in sys.stdin:
    with open("server.log", "a") as log:
        log.write(line)
    message = json.loads(line) if line.startswith("{") else {}
    result = {"to": message.get("method")}
    match message.get("method"):
        case "crash":
            sys.exit(7)
        case "environment":
            result = dict(os.environ)
        case "spawn":
            result = [os.getpid(), subprocess.Popen(["sleep", "60"]).pid]
        case "hang":
            time.sleep(60)
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
