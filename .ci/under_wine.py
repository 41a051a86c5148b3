"""Run the Windows build as if it were the Linux one: under_wine.py WINEPREFIX PROGRAM [ARGUMENT...]"""

import json
import os
import subprocess
import sys


def on_drive(value: object) -> object:
    if isinstance(value, dict):
        return {key: on_drive(inner) for key, inner in value.items()}
    if isinstance(value, str) and value.startswith("/"):
        return "Z:" + value.replace("/", "\\")
    return value


def main() -> int:
    prefix, program, *arguments = sys.argv[1:]
    given = sys.stdin.buffer.read()
    try:
        given = json.dumps(on_drive(json.loads(given))).encode()
    except (ValueError, RecursionError):
        pass
    # Wine sets USERPROFILE itself.
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or os.environ["HOME"] + "/.claude"
    own = {"WINEPREFIX": prefix, "WINEDEBUG": "-all", "LANG": "C.UTF-8", "CLAUDE_CONFIG_DIR": str(on_drive(claude))}
    command = ["/usr/bin/wine", program, *(str(on_drive(argument)) for argument in arguments)]
    return subprocess.run(command, check=False, input=given, env=os.environ | own).returncode


if __name__ == "__main__":
    sys.exit(main())
