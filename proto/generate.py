"""Generate the protobuf code under node/ck_node/proto. With --check, fail if what is there is stale."""

import sys
import tempfile
from pathlib import Path

from grpc_tools import protoc

HERE = Path(__file__).parent
TARGET = HERE.parent / "node/ck_node/proto"


def main() -> int:
    sources = sorted(map(str, HERE.rglob("*.proto")))
    services = [source for source in sources if "\nservice " in Path(source).read_text()]
    with tempfile.TemporaryDirectory() as out:
        if protoc.main(["protoc", f"-I{HERE}", f"--python_out={out}", f"--pyi_out={out}", *sources]):
            return 1
        if services and protoc.main(["protoc", f"-I{HERE}", f"--grpc_python_out={out}", *services]):
            return 1
        fresh = {path.name: path.read_text() for path in Path(out).rglob("*_pb2*")}
    present = {path.name: path.read_text() for path in TARGET.glob("*_pb2*")}
    if "--check" in sys.argv:
        if fresh != present:
            print("generated protobuf code is stale: run `python proto/generate.py`", file=sys.stderr)
        return int(fresh != present)
    for name in present.keys() - fresh.keys():
        (TARGET / name).unlink()
    for name, text in fresh.items():
        (TARGET / name).write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
