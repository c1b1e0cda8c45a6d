"""Sets heapfit's cache policies beside libCacheSim's: their misses, or their speed.

    peer.py misses HEAPFIT [TRACE...]
    peer.py speed HEAPFIT [TRACE...]

A trace has one decimal id a line, or is oracleGeneral if its name says so. With none given, one
of each kind is made up.
"""

import csv
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import libcachesim  # type: ignore[import-not-found]

# Each policy's class there, and by how much the two miss ratios may differ.
POLICIES = {
    "lru": ("LRU", 0.0),
    "fifo": ("FIFO", 0.0),
    "sieve": ("Sieve", 0.0),
    "s3-fifo": ("S3FIFO", 0.01),
    "arc": ("ARC", 0.01),
}
RECORD = struct.Struct("<IQIq")
ROUNDS = 3


def is_binary(trace: Path) -> bool:
    return "oracleGeneral" in trace.name


def make_up(folder: Path, requests: int) -> list[Path]:
    """Skewed requests, whose objects have sizes from 64 B to 16 KiB."""
    dice, objects = random.Random(1), requests // 10
    weights = [rank**-0.9 for rank in range(1, objects + 1)]
    names = dice.sample(range(1 << 32), objects)
    sizes = {name: int(2 ** dice.uniform(6, 14)) for name in names}
    ids = dice.choices(names, weights, k=requests)
    text, binary = folder / "zipf.txt", folder / "zipf.oracleGeneral"
    text.write_text("".join(f"{key}\n" for key in ids))
    binary.write_bytes(b"".join(RECORD.pack(0, key, sizes[key], -1) for key in ids))
    return [text, binary]


def sweep(trace: Path) -> list[int]:
    """Eight sizes, up to half of all that the trace asks for: in bytes where it has sizes."""
    if is_binary(trace):
        records = RECORD.iter_unpack(trace.read_bytes())
        whole = sum({key: size for _, key, size, _ in records}.values())
        return [(whole >> halvings) // 1000 * 1000 for halvings in range(8, 0, -1)]
    whole = len(set(trace.read_text().split()))
    return [whole >> halvings for halvings in range(8, 0, -1)]


def ours(heapfit: Path, trace: Path, policy: str, sizes: list[int]) -> list[float]:
    """Miss ratios, from one whole `heapfit run`."""
    keys = "format = 'oracle-general'" if is_binary(trace) else "type = 'integer'"
    written = [f"{size // 1000} kB" for size in sizes] if is_binary(trace) else sizes
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "t.toml").write_text(
            f"family = 'cache'\nsizes = {written}\nvariant = [{{ use = '{policy}' }}]\n"
            f"keys = {{ source = 'file', path = '{trace}', {keys} }}\n"
        )
        subprocess.run([heapfit, "run", "t.toml"], cwd=folder, check=True, capture_output=True)
        with Path(folder, "reports/latest/t/results.csv").open() as table:
            rows = [row for row in csv.DictReader(table) if row["metric"] == "hit_rate"]
    return [1 - float(row["value"]) for row in rows]


def theirs(trace: Path, policy: str, sizes: list[int]) -> list[float]:
    """Miss ratios, from libCacheSim's own loop in C."""
    kinds = libcachesim.TraceType
    kind = kinds.ORACLE_GENERAL_TRACE if is_binary(trace) else kinds.PLAIN_TXT_TRACE
    ratios = []
    for size in sizes:
        settings = libcachesim.ReaderInitParam(ignore_obj_size=not is_binary(trace))
        reader = libcachesim.TraceReader(str(trace), kind, settings)
        # Its table grows as needed, and clearing the default of 2^24 buckets would slow it.
        cache = getattr(libcachesim, POLICIES[policy][0])(size, hashpower=20)
        ratios.append(cache.process_trace(reader)[0])
    return ratios


def misses(heapfit: Path, trace: Path, policy: str, sizes: list[int]) -> tuple[bool, str]:
    pairs = zip(ours(heapfit, trace, policy, sizes), theirs(trace, policy, sizes), strict=True)
    gap = max(abs(a - b) for a, b in pairs)
    # Far less than one miss in any trace, and more than a float's rounding.
    return gap <= POLICIES[policy][1] + 1e-12, f"differs by at most {100 * gap:.6f} points"


def speed(heapfit: Path, trace: Path, policy: str, sizes: list[int]) -> tuple[bool, str]:
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        ours(heapfit, trace, policy, sizes)
        middle = time.perf_counter()
        theirs(trace, policy, sizes)
        rounds.append((middle - start, time.perf_counter() - middle))
    own, peer = (statistics.median(times) for times in zip(*rounds, strict=True))
    return True, f"{own:.2f} s against {peer:.2f} s: {peer / own:.1f} times as fast"


def main() -> int:
    if len(sys.argv) < 3 or sys.argv[1] not in ("misses", "speed"):
        sys.exit(__doc__)
    compare, requests = (misses, 200_000) if sys.argv[1] == "misses" else (speed, 4_000_000)
    heapfit, *traces = (Path(name).resolve() for name in sys.argv[2:])
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for trace in traces or make_up(Path(folder), requests):
            sizes = sweep(trace)
            for policy in POLICIES:
                passed, finding = compare(heapfit, trace, policy, sizes)
                print(f"{trace.name} {policy}: {finding}{'' if passed else ' FAILED'}", flush=True)
                failed |= not passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
