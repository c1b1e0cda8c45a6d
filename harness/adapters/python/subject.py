"""Python's own set, as a heapfit subject. Copy it, and put your structure in its place."""

import struct
import sys
import time
from itertools import accumulate, pairwise


def read_keys(kind: str, count: int, size: int) -> list[int] | list[str]:
    data = sys.stdin.buffer.read(size)
    if kind == "u64":
        return list(struct.unpack(f"<{count}Q", data))
    ends = accumulate(struct.unpack_from(f"<{count}I", data), initial=4 * count)
    return [data[start:end].decode() for start, end in pairwise(ends)]


def main() -> None:
    print(f"heapfit 1 a set of Python {sys.version.split()[0]}", flush=True)
    members: set[int | str] = set()
    for line in sys.stdin.buffer:
        verb, *args = line.decode().split()
        has_keys = verb in ("add", "remove", "has")
        keys = read_keys(args[0], int(args[1]), int(args[2])) if has_keys else []
        started, answer = time.perf_counter_ns(), ""
        if verb in ("new", "drop"):
            members = set()
        elif verb == "add":
            members.update(keys)
        elif verb == "remove":
            members.difference_update(keys)
        elif verb == "has":
            answer = str(sum(key in members for key in keys))
        elif verb == "bytes":
            # Python's allocator rounds each object up to 16 bytes.
            size = sys.getsizeof(members) + sum(-(-sys.getsizeof(k) // 16) * 16 for k in members)
            answer = f"{size} {size // 100} sys.getsizeof"
        elif verb != "finish":
            print(f"error unknown request {verb}", flush=True)
            continue
        print(f"ok {time.perf_counter_ns() - started} {answer}", flush=True)


if __name__ == "__main__":
    main()
