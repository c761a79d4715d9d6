"""Runs the mutants that cargo-mutants has listed in a copy of the source.

cargo-mutants would build the model once for each of them, which takes hours. Here every function has all of its mutated
bodies beside its own, and a variable picks one at run time, so there is a single build.
"""

import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

WANTED_SHARE = 0.97
SECONDS_PER_MUTANT = 40
SWITCH = """
#[macro_use]
extern crate std;

fn mutant() -> usize {
    static CHOSEN: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var("MUTANT").unwrap().parse().unwrap());
    *CHOSEN
}
"""
# What the tests print, and nothing else does, when a property is violated or a witness is not reached.
VERDICT = "the model objects"

Span = tuple[int, int]


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    body: Span
    span: Span
    replacement: str


def offsets(text: str, span: dict[str, dict[str, int]]) -> Span:
    lines = text.splitlines(keepends=True)
    start, end = (sum(map(len, lines[: at["line"] - 1])) + at["column"] - 1 for at in (span["start"], span["end"]))
    return start, end


def read_mutants(listed: list[dict[str, Any]], sources: dict[str, str]) -> list[Mutant]:
    """The mutants within functions. The others change a constant, which is a size and no rule."""
    mutants = []
    for number, mutant in enumerate((mutant for mutant in listed if mutant["function"]), start=1):
        text = sources[mutant["file"]]
        start, end = offsets(text, mutant["function"]["span"])
        body = text.index("{\n", text.index("fn ", start)), end
        span = offsets(text, mutant["span"])
        mutants.append(Mutant(number, mutant["name"], mutant["file"], body, span, mutant["replacement"]))
    return mutants


def with_switches(text: str, mutants: list[Mutant]) -> tuple[str, dict[int, Mutant]]:
    """A file with all of its mutants, and the mutant that each added line belongs to."""
    result, done = "", 0
    owners: dict[int, Mutant] = {}
    for (start, end), group in groupby(sorted(mutants, key=lambda mutant: mutant.body), lambda mutant: mutant.body):
        # Each iterator has a type of its own, and a function returns one type.
        is_iterator = "-> impl Iterator" in text[text.rindex("fn ", 0, start) : start]
        unify = ".collect::<std::vec::Vec<_>>().into_iter()" if is_iterator else ""
        result += text[done:start] + "{ match crate::mutant() {\n"
        for mutant in group:
            body = text[start : mutant.span[0]] + mutant.replacement + text[mutant.span[1] : end]
            first = result.count("\n") + 1
            result += f"{mutant.number} => return ({body}){unify},\n"
            owners |= dict.fromkeys(range(first, result.count("\n") + 1), mutant)
        result += f"_ => {{}} }}; ({text[start:end]}){unify} }}"
        done = end
    return (result + text[done:]).replace("const fn", "fn"), owners


def cargo(*arguments: str) -> list[dict[str, Any]]:
    command = ["cargo", *arguments, "--locked", "--quiet", "--message-format=json"]
    return [json.loads(line) for line in subprocess.run(command, capture_output=True, check=False).stdout.splitlines()]


def errors(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        it["message"] for it in messages if it["reason"] == "compiler-message" and it["message"]["level"] == "error"
    ]


def write_viable(mutants: list[Mutant], sources: dict[str, str]) -> list[Mutant]:
    """Writes the mutants, and takes out those that the compiler refuses until none is left."""
    while True:
        owners = {}
        for file, text in sources.items():
            switched, owners[file] = with_switches(text, [mutant for mutant in mutants if mutant.file == file])
            Path(file).write_text(switched)
        refusals = errors(cargo("check", "--package=inlockstep-protocol"))
        if not refusals:
            return mutants
        places = [(span["file_name"], span["line_start"]) for refusal in refusals for span in refusal["spans"]]
        unviable = {owners.get(file, {}).get(line) for file, line in places} - {None}
        if not unviable:
            sys.exit(refusals[0]["rendered"])
        mutants = [mutant for mutant in mutants if mutant not in unviable]


def build_tests() -> str:
    messages = cargo("test", "--package=inlockstep-model", "--test=model", "--no-run")
    for refusal in errors(messages):
        sys.exit(refusal["rendered"])
    return str(next(message["executable"] for message in messages if message.get("executable")))


def fate(tests: str, number: int, file: str) -> str:
    protocols = sorted(["replication", "reservation"], key=lambda protocol: protocol not in file)
    for protocol in protocols:
        # A mutant may fill the memory in one endless step. Its time is the processor's, so a busy machine changes no fate.
        limits = [f"--as={4 << 30}", f"--cpu={SECONDS_PER_MUTANT}"]
        command = ["prlimit", *limits, tests, f"mutants::{protocol}", "--test-threads=1"]
        variables = os.environ | {"MUTANT": str(number)}
        run = subprocess.run(command, env=variables, capture_output=True, check=False)
        if run.returncode == -signal.SIGKILL:
            return "hangs"
        if run.returncode != 0:
            return "killed" if VERDICT.encode() in run.stdout else "crashes"
    return "survives"


def main(copy: str, pattern: str) -> None:
    os.chdir(copy)
    listed = json.loads(Path("mutants.json").read_text())
    sources = {mutant["file"]: Path(mutant["file"]).read_text() for mutant in listed}
    with Path("impl/protocol/src/lib.rs").open("a") as root:
        root.write(SWITCH)
    viable = write_viable(read_mutants(listed, sources), sources)
    tests = build_tests()
    if fate(tests, 0, "") != "survives":
        sys.exit("the model's checks fail without any mutant")

    chosen = [mutant for mutant in viable if re.search(pattern, mutant.name)]
    fates = Counter[str]()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mutant, result in zip(chosen, pool.map(lambda it: fate(tests, it.number, it.file), chosen), strict=True):
            fates[result] += 1
            if result != "killed":
                print(f"{result}: {mutant.name}", flush=True)
    share = fates["killed"] / max(len(chosen), 1)
    print(f"A property or a witness kills {fates['killed']} of {len(chosen)} mutants ({share:.1%}).")
    print(
        f"Of the others, {fates['crashes']} crash the checker, {fates['hangs']} hang and {fates['survives']} survive."
    )
    sys.exit(share < WANTED_SHARE)


if __name__ == "__main__":
    main(*sys.argv[1:])
