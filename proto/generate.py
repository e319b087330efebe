"""Compile the wire contract: `python proto/generate.py [OUT]`."""

import sys
from pathlib import Path

from grpc_tools import protoc

HERE = Path(__file__).parent
GENERATED = HERE.parent / "services" / "fogran" / "wire" / "generated"

if __name__ == "__main__":
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else GENERATED
    out.mkdir(parents=True, exist_ok=True)
    sources = sorted(str(path) for path in HERE.glob("*.proto"))
    options = [f"--proto_path={HERE}", f"--python_out={out}", f"--pyi_out={out}"]
    sys.exit(protoc.main(["protoc", *options, *sources]))
