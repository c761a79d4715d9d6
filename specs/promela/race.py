#!/usr/bin/env python3
"""Times SPIN (generate, gcc -O2, search) beside `lockstep check` on the same scenarios, and prints medians."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from verify import verify

USUAL: dict[str, dict[str, Any]] = {
    "2 orders, stock [1, 1], 1 crash": {"protocol": "reservation", "orders": 2, "stock": [1, 1], "crashes": 1},
    "3 versions, 2 instances, 1 crash": {"protocol": "replication", "versions": 3, "instances": 2, "crashes": 1},
}
DEEP: dict[str, dict[str, Any]] = {
    "3 orders, stock [2, 1], 1 crash": {"protocol": "reservation", "orders": 3, "stock": [2, 1], "crashes": 1},
    "4 versions, 2 instances, 2 crashes": {"protocol": "replication", "versions": 4, "instances": 2, "crashes": 2},
}


def check(lockstep: list[str], scenario: dict[str, Any]) -> tuple[float, int]:
    """The seconds from start to exit, and the number of states."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in scenario.items())
        file.flush()
        started = time.monotonic()
        output = subprocess.run([*lockstep, "--json", file.name], stdout=subprocess.PIPE, check=True).stdout
        return time.monotonic() - started, json.loads(output)["states"]


def race(lockstep: list[str], scenario: dict[str, Any], runs: int, hash_bits: int) -> dict[str, float]:
    spins, checks = [], []
    for _ in range(runs):
        spins.append(verify(scenario, hash_bits=hash_bits))
        checks.append(check(lockstep, scenario))
    if "violated" in spins[0].properties.values():
        raise SystemExit(f"SPIN found a violation in {scenario}: {spins[0].properties}")
    return {
        "spin_states": spins[0].states,
        "spin_compile_seconds": statistics.median(spin.compile_seconds for spin in spins),
        "spin_seconds": statistics.median(spin.compile_seconds + spin.search_seconds for spin in spins),
        "lockstep_states": checks[0][1],
        "lockstep_seconds": statistics.median(seconds for seconds, _ in checks),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lockstep", type=Path, help="a release build")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--threads", type=int, help="for lockstep; SPIN uses one")
    parser.add_argument("--deep", action="store_true", help="add the deep bounds, which take minutes")
    parser.add_argument("--json", action="store_true", help="print one object a line")
    arguments = parser.parse_args()
    threads = ["--threads", str(arguments.threads)] if arguments.threads else []
    lockstep = [str(arguments.lockstep.absolute()), "check", *threads]

    if not arguments.json:
        print("| bounds | SPIN | of which compiling | its states | Lockstep | its states | SPIN / Lockstep |")
        print("|---|--:|--:|--:|--:|--:|--:|")
    for bounds, scenario in (USUAL | DEEP if arguments.deep else USUAL).items():
        row = race(lockstep, scenario, arguments.runs, hash_bits=26 if bounds in DEEP else 22)
        line = (
            f"| {bounds} | {row['spin_seconds']:.2f} s | {row['spin_compile_seconds']:.2f} s | {row['spin_states']:,} "
            f"| {row['lockstep_seconds']:.2f} s | {row['lockstep_states']:,} "
            f"| {row['spin_seconds'] / row['lockstep_seconds']:.1f} |"
        )
        print(json.dumps({"bounds": bounds} | row) if arguments.json else line, flush=True)


if __name__ == "__main__":
    main()
