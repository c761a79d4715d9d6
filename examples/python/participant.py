#!/usr/bin/env python3
"""A Lockstep participant on nats-py, which keeps its units and holds in SQLite.

    participant.py delivery --add agents a1 a2 a3

docs/participants.md has the messages and the rules. `lockstep conform` checks a program against them.
"""

import argparse
import asyncio
import json
import logging
import signal
import sqlite3
import time
from typing import Any, NotRequired, TypedDict

import nats
import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

log = logging.getLogger("participant")

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS units (pool TEXT, id TEXT, order_id TEXT, PRIMARY KEY (pool, id));
CREATE INDEX IF NOT EXISTS units_by_order ON units (order_id, pool, id);
CREATE TABLE IF NOT EXISTS holds (
    order_id TEXT PRIMARY KEY,
    coordinator TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('held', 'assigned', 'released')),
    vote TEXT NOT NULL,  -- the answer to a reserve, so that a repeat gets the same
    since REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS holds_to_ask_about ON holds (since) WHERE state = 'held';
"""

Answer = dict[str, Any]
NO: Answer = {"type": "no", "pool": None}
COMMITTED: Answer = {"type": "committed"}
ABORTED: Answer = {"type": "aborted"}
CONFLICT: Answer = {"type": "conflict"}


class Line(TypedDict):
    pool: str
    quantity: int
    units: NotRequired[list[str]]


class Stock:
    """The participant's rules. Each public method is one transaction, which is on disk when it returns."""

    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(SCHEMA)

    def add(self, pool: str, units: list[str]) -> None:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            self.db.executemany("INSERT OR IGNORE INTO units (pool, id) VALUES (?, ?)", [(pool, id) for id in units])

    def answer(self, kind: str, order: str, coordinator: str, lines: list[Line]) -> Answer:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            hold = self.db.execute("SELECT coordinator, state, vote FROM holds WHERE order_id = ?", [order]).fetchone()
            holder, state, vote = hold or (coordinator, None, "")
            if holder != coordinator:
                return {"reserve": NO, "commit": CONFLICT, "abort": ABORTED}[kind]

            match kind, state:
                case "reserve", None:
                    return self._reserve(order, coordinator, lines)
                case "reserve", "released":
                    return dict(json.loads(vote))
                # A coordinator that has forgotten the order may have taken its id for another.
                case "reserve", _:
                    yes = dict(json.loads(vote))
                    return yes if self._serves(order, yes["units"], lines) else NO
                case "commit", "held":
                    self.db.execute("UPDATE holds SET state = 'assigned' WHERE order_id = ?", [order])
                    return COMMITTED
                case "commit", "assigned":
                    return COMMITTED
                # An abort can overtake its reserve, so it is remembered even for an unknown order.
                case "abort", None | "held":
                    self._release(order, coordinator, NO)
                    return ABORTED
                case "abort", "released":
                    return ABORTED
                case ("commit", None | "released") | ("abort", "assigned"):
                    return CONFLICT
            raise ValueError(f"unknown type {kind!r}")

    def held_since(self, before: float) -> list[tuple[str, str]]:
        query = "SELECT order_id, coordinator FROM holds WHERE state = 'held' AND since <= ?"
        return self.db.execute(query, [before]).fetchall()

    def _reserve(self, order: str, coordinator: str, lines: list[Line]) -> Answer:
        granted: dict[int, list[str]] = {}
        # Named units go first, or a line that takes any unit could take one of them.
        for place, line in sorted(enumerate(lines), key=lambda entry: not entry[1].get("units")):
            granted[place] = self._take(order, line)
            if len(granted[place]) < line["quantity"]:
                refusal: Answer = {"type": "no", "pool": line["pool"]}
                self._release(order, coordinator, refusal)
                return refusal
        vote: Answer = {"type": "yes", "units": [granted[place] for place in range(len(lines))]}
        self._record(order, coordinator, "held", vote)
        return vote

    def _serves(self, order: str, granted: list[list[str]], lines: list[Line]) -> bool:
        owned = set(self.db.execute("SELECT pool, id FROM units WHERE order_id = ?", [order]))
        return len(granted) == len(lines) and all(
            len(units) == line["quantity"]
            and set(line.get("units", [])) <= set(units)
            and all((line["pool"], id) in owned for id in units)
            for line, units in zip(lines, granted, strict=True)
        )

    def _take(self, order: str, line: Line) -> list[str]:
        taken = self.db.execute(
            """UPDATE units SET order_id = :order WHERE rowid IN (
                   SELECT rowid FROM units WHERE pool = :pool AND order_id IS NULL
                   AND (:named = '[]' OR id IN (SELECT value FROM json_each(:named))) LIMIT :quantity
               ) RETURNING id""",
            {**line, "order": order, "named": json.dumps(line.get("units", []))},
        )
        return [id for (id,) in taken]

    def _release(self, order: str, coordinator: str, vote: Answer) -> None:
        self.db.execute("UPDATE units SET order_id = NULL WHERE order_id = ?", [order])
        self._record(order, coordinator, "released", vote)

    def _record(self, order: str, coordinator: str, state: str, vote: Answer) -> None:
        row = [order, coordinator, state, json.dumps(vote), time.time()]
        self.db.execute("REPLACE INTO holds VALUES (?, ?, ?, ?, ?)", row)


def encode(**members: object) -> bytes:
    return json.dumps({"v": 1, **members}).encode()


def decode(payload: bytes) -> dict[str, Any]:
    message = dict(json.loads(payload))
    if message.get("v") != 1:
        raise ValueError(f"the message has version {message.get('v')!r}, and this program reads version 1")
    return message


class Participant:
    """Connects the stock to the coordinator."""

    def __init__(self, client: Client, stock: Stock, namespace: str, name: str, hold_timer: float) -> None:
        self.client, self.stock, self.namespace, self.name, self.hold_timer = client, stock, namespace, name, hold_timer

    async def run(self) -> None:
        subject = f"{self.namespace}.participant.{self.name}"
        await self.client.subscribe(subject, queue=self.name, cb=self.on_request)
        await self.client.flush()
        print(f"listening on {subject}", flush=True)
        while True:
            await asyncio.sleep(self.hold_timer)
            await asyncio.gather(*(self.ask(*hold) for hold in self.stock.held_since(time.time() - self.hold_timer)))

    async def on_request(self, message: Msg) -> None:
        """Where this raises, nats-py logs the error and nothing is answered, so the coordinator asks again."""
        request = decode(message.data)
        answer = self.stock.answer(request["type"], request["order"], request["coordinator"], request.get("lines", []))
        await message.respond(encode(order=request["order"], **answer))

    async def ask(self, order: str, coordinator: str) -> None:
        """The timer only asks. It never releases, because the decision may be commit."""
        inquiry = encode(order=order, coordinator=coordinator, participant=self.name)
        try:
            reply = await self.client.request(f"{self.namespace}.coordinator", inquiry, timeout=self.hold_timer)
            ruling = decode(reply.data)
            if ruling["verdict"] in ("commit", "abort"):
                self.stock.answer(ruling["verdict"], ruling["order"], ruling["coordinator"], [])
            elif ruling["verdict"] == "unknown":
                log.error("the coordinator does not know order %r; its hold stays", order)
        except (nats.errors.Error, sqlite3.Error, KeyError, TypeError, ValueError) as error:
            log.warning("no ruling on order %r yet: %r", order, error)


async def main() -> None:
    parser = argparse.ArgumentParser(description="A Lockstep participant that keeps its stock in SQLite.")
    parser.add_argument("name", help="the participant's name in the coordinator's configuration")
    parser.add_argument("--nats", default="nats://127.0.0.1:4222", metavar="URL")
    parser.add_argument("--namespace", default="lockstep")
    parser.add_argument("--store", metavar="FILE", help="the database; NAME.db by default")
    parser.add_argument("--hold-timer", type=float, default=10, metavar="SECONDS", help="how often to ask about a hold")
    parser.add_argument("--add", nargs="+", action="append", default=[], metavar=("POOL", "UNIT"), help="add units")
    args = parser.parse_args()

    stock = Stock(args.store or f"{args.name}.db")
    for pool, *units in args.add:
        stock.add(pool, units)
    client = await nats.connect(args.nats, max_reconnect_attempts=-1)
    await Participant(client, stock, args.namespace, args.name, args.hold_timer).run()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    # Whatever was answered is stored, so it is safe to end at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(main())
