#!/usr/bin/env python3
"""Runs SPIN on a Lockstep scenario file, and prints one line of JSON with the result of each safety property."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

MODELS = Path(__file__).parent
SHARED_KEYS = {"instances", "crashes", "strays", "flaw"}
KEYS = {
    "replication": SHARED_KEYS
    | {"keys", "versions", "gap", "max_pending", "repair", "broker_loss", "deletes", "poison"},
    "reservation": SHARED_KEYS
    | {"orders", "stock", "deadlines", "hold_timer", "manual", "returns", "named", "restocks"},
}
# These say nothing about what is explored.
OTHER_KEYS = {"protocol", "expect", "about", "deep"}


class Unverifiable(Exception):
    """SPIN gave no verdict."""


@dataclass
class Verdict:
    properties: dict[str, str]
    states: int
    compile_seconds: float
    search_seconds: float


def macros(scenario: dict[str, Any]) -> list[str]:
    """The scenario's keys as the preprocessor's arguments."""
    flags = []
    for key, value in scenario.items():
        if key in OTHER_KEYS:
            continue
        if key not in KEYS[scenario["protocol"]]:
            raise Unverifiable(f"the Promela model of {scenario['protocol']} has no key `{key}`")
        match key, value:
            case "stock", list() if all(type(units) is int and 0 <= units <= 8 for units in value):
                flags += [f"-DSTOCK={','.join(map(str, value))}", f"-DPARTICIPANTS={len(value)}"]
            case _, int() if key != "stock" and 0 <= value <= 255:
                flags.append(f"-D{key.upper()}={int(value)}")
            # SPIN hands these words to a shell.
            case "flaw" | "gap", str() if re.fullmatch("[a-z-]+", value):
                flags.append(f"-D{key.upper()}={value.replace('-', '_')}")
            case _:
                raise Unverifiable(f"the Promela model cannot take {key} = {json.dumps(value)}")
    return flags


def run(command: list[str], folder: str) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Unverifiable(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def verify(scenario: dict[str, Any], optimisation: int = 2, hash_bits: int = 22) -> Verdict:
    """Searches every state, also after a violation, so that each property gets a result."""
    if scenario.get("protocol") not in KEYS:
        raise Unverifiable("protocol must be replication or reservation")
    model = MODELS / f"{scenario['protocol']}.pml"
    with tempfile.TemporaryDirectory(prefix="lockstep-spin-") as folder:
        for source in MODELS.glob("*.pml"):
            shutil.copy(source, folder)
        started = time.monotonic()
        run(["spin", *macros(scenario), "-a", model.name], folder)
        # Every step touches shared state, so partial-order reduction would only cost time.
        run(["gcc", f"-O{optimisation}", "-w", "-DSAFETY", "-DNOFAIR", "-DNOREDUCE", "-o", "pan", "pan.c"], folder)
        compiled = time.monotonic()
        output = run(["./pan", "-c0", "-n", "-m100000", f"-w{hash_bits}"], folder)
        searched = time.monotonic()

    names = re.findall(r"assert\((\w+)\)", model.read_text())
    complaints = set(re.findall(r"^pan:\d+: (?:assertion violated )?(.*) \(at depth", output, re.MULTILINE))
    stored = re.search(r"(\S+) states, stored", output)
    if not stored or complaints - set(names) or re.search("too small|not completed|out of memory", output):
        raise Unverifiable(f"the search did not finish cleanly:\n{output[-2000:]}")
    results = {name.rstrip("_").replace("_", "-"): "violated" if name in complaints else "holds" for name in names}
    return Verdict(results, int(float(stored[1])), round(compiled - started, 3), round(searched - compiled, 3))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("-O", dest="optimisation", type=int, choices=range(4), default=2, help="gcc's level")
    arguments = parser.parse_args()
    try:
        verdict = verify(tomllib.loads(arguments.scenario.read_text("utf-8-sig")), arguments.optimisation)
    except (OSError, ValueError, Unverifiable) as error:
        print(f"error: {arguments.scenario}: {error}", file=sys.stderr)
        return 2
    print(json.dumps(asdict(verdict)))
    return int("violated" in verdict.properties.values())


if __name__ == "__main__":
    sys.exit(main())
