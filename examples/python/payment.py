#!/usr/bin/env python3
"""A Lockstep participant over HTTP that takes payments. It needs only Python, and keeps its payments in SQLite.

    PAYMENT_TOKEN=secret payment.py --port 7421

A reserve authorises a card, a commit captures the money, an abort voids it, and a return refunds it. A change authorises
another card, or lowers what is captured or kept. No money really moves: every card is good, except that `tok_declined`
is declined, and `tok_3ds` is pending until {"order": ID} is posted to /approve. docs/participants.md has the rules.
"""

import argparse
import contextlib
import hmac
import json
import os
import signal
import sqlite3
import threading
import urllib.parse
import urllib.request
import uuid
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS payments (
    order_id TEXT PRIMARY KEY,
    coordinator TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('authorised', 'captured', 'refunded', 'void')),
    cents INTEGER NOT NULL,
    vote TEXT NOT NULL  -- the answer to the latest reserve or change, so that a repeat gets the same
);
CREATE TABLE IF NOT EXISTS charges (order_id TEXT, line INTEGER, cents INTEGER, PRIMARY KEY (order_id, line));
CREATE TABLE IF NOT EXISTS approvals (order_id TEXT PRIMARY KEY);
"""

MAX_BODY_BYTES = 1 << 20

Message = dict[str, Any]
Charges = dict[int, int]  # the cents of each line, by its number
NO: Message = {"type": "no"}
COMMITTED: Message = {"type": "committed"}
ABORTED: Message = {"type": "aborted"}
RETURNED: Message = {"type": "returned"}
CONFLICT: Message = {"type": "conflict"}


def yes(charges: Charges) -> Message:
    return {"type": "yes", "units": [[] for _ in charges], "amounts": list(charges.values())}


def charges_of(lines: list[Message]) -> Charges:
    return {line.get("line", place): line.get("amount", 0) for place, line in enumerate(lines)}


def authorise(lines: list[Message], is_approved: bool) -> Message:
    """A real service would ask its payment provider here, with the order, revision and line as the idempotency key."""
    for line in lines:
        data = line.get("data")
        card = data.get("card") if isinstance(data, dict) else None
        if line["pool"] != "cards" or "amount" not in line or not card:
            return {"type": "no", "reason": "a line needs the pool `cards`, an `amount` and `data.card`"}
        if card == "tok_declined":
            return {"type": "no", "reason": "card declined"}
        if card == "tok_3ds" and not is_approved:
            return {"type": "pending", "data": {"redirect": "https://bank.example/3ds"}}
    return {"type": "yes", "data": {"authorisation": f"a-{uuid.uuid4().hex[:8]}"}}


class Payments:
    """The participant's rules. Each answer is one transaction, which is on disk when it returns."""

    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.db.executescript(SCHEMA)
        self.lock = threading.Lock()

    def approve(self, order: str) -> None:
        with self.lock:
            self.db.execute("INSERT OR IGNORE INTO approvals VALUES (?)", [order])

    def answer(self, request: Message) -> Message:
        kind, order, coordinator = request["type"], request["order"], request["coordinator"]
        lines = request.get("lines", [])
        with self.lock, self.db:
            self.db.execute("BEGIN IMMEDIATE")
            query = "SELECT coordinator, state, vote FROM payments WHERE order_id = ?"
            holder, state, stored = self.db.execute(query, [order]).fetchone() or (coordinator, None, "{}")
            vote: Message = json.loads(stored)
            if holder != coordinator:
                return {"reserve": NO, "abort": ABORTED}.get(kind, CONFLICT)

            match kind, state:
                case "reserve", None:
                    return self._grow(order, coordinator, lines, {})
                case "reserve", "void":
                    return vote if vote["type"] == "no" else NO
                # A coordinator that has forgotten the order may have taken its id for another.
                case "reserve", _:
                    is_same = "revision" in vote or vote["amounts"] == [line.get("amount") for line in lines]
                    return vote if is_same else NO
                case "change", "void":
                    return {**NO, "revision": request["revision"]}
                # A late change must not undo a newer one.
                case "change", _ if request["revision"] <= vote.get("revision", 0):
                    return vote
                case "change", None | "authorised":
                    return self._grow(order, coordinator, lines, {"revision": request["revision"]})
                # What is captured can only shrink. A real service would refund the difference here.
                case "change", _:
                    had = self._charges(order) if state == "captured" else {}
                    kept = {line: min(cents, had[line]) for line, cents in charges_of(lines).items() if line in had}
                    return self._record(
                        order, coordinator, str(state), kept, {**yes(kept), "revision": request["revision"]}
                    )
                case "commit", "authorised":
                    self._move(order, "captured")
                    return COMMITTED
                case "commit", "captured" | "refunded":
                    return COMMITTED
                # An abort can overtake its reserve, so it is remembered even for an unknown order.
                case "abort", None:
                    self._record(order, coordinator, "void", {}, NO)
                    return ABORTED
                case "abort", "authorised" | "void":
                    self._move(order, "void")
                    return ABORTED
                case "return", "captured" | "refunded":
                    self._move(order, "refunded")
                    return RETURNED
                case "commit" | "abort" | "return", _:
                    return CONFLICT
            raise ValueError(f"unknown type {kind!r}")

    def _grow(self, order: str, coordinator: str, lines: list[Message], revision: Message) -> Message:
        """Authorises the lines that are new. A refused change keeps what there was, and a refused reserve is final."""
        had, wanted = self._charges(order), charges_of(lines)
        is_approved = self.db.execute("SELECT 1 FROM approvals WHERE order_id = ?", [order]).fetchone() is not None
        new = [line for line in lines if line.get("line") not in had]
        vote = authorise(new, is_approved) if new else {"type": "yes"}
        match vote["type"]:
            case "pending":
                return vote
            case "yes":
                return self._record(order, coordinator, "authorised", wanted, {**vote, **yes(wanted), **revision})
        return self._record(order, coordinator, "authorised" if revision else "void", had, {**vote, **revision})

    def _charges(self, order: str) -> Charges:
        return dict(self.db.execute("SELECT line, cents FROM charges WHERE order_id = ?", [order]))

    def _record(self, order: str, coordinator: str, state: str, charges: Charges, vote: Message) -> Message:
        row = [order, coordinator, state, sum(charges.values()), json.dumps(vote)]
        self.db.execute("INSERT OR REPLACE INTO payments VALUES (?, ?, ?, ?, ?)", row)
        self.db.execute("DELETE FROM charges WHERE order_id = ?", [order])
        self.db.executemany("INSERT INTO charges VALUES (?, ?, ?)", [(order, *charge) for charge in charges.items()])
        return vote

    def _move(self, order: str, state: str) -> None:
        self.db.execute("UPDATE payments SET state = ? WHERE order_id = ?", [state, order])


class Server(ThreadingHTTPServer):
    # The coordinator may open many connections at once.
    request_queue_size = 128

    def __init__(self, port: int, payments: Payments, token: str, orders: str | None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.payments, self.authorization = payments, f"Bearer {token}".encode()
        self.orders = orders

    def wake(self, order: str) -> None:
        """If this fails, the coordinator still asks again, only later."""
        url = f"{self.orders}/v1/orders/{urllib.parse.quote(order, safe='')}/wake?wait=0"
        with contextlib.suppress(OSError):
            urllib.request.urlopen(url, data=b"", timeout=5).close()


class Handler(BaseHTTPRequestHandler):
    """Anything but a 200 is silence to the coordinator, which then sends the request again."""

    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), self.server.authorization):
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        try:
            body = json.dumps(self.reply()).encode()
        except (KeyError, TypeError, ValueError) as error:
            self.send_error(HTTPStatus.BAD_REQUEST, explain=repr(error))
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def reply(self) -> Message:
        size = int(self.headers.get("Content-Length", ""))
        if not 0 <= size <= MAX_BODY_BYTES:
            raise ValueError(f"a body has up to {MAX_BODY_BYTES} bytes")
        request = json.loads(self.rfile.read(size))
        if self.path == "/approve":
            self.server.payments.approve(request["order"])
            if self.server.orders:
                self.server.wake(request["order"])
            return {}
        if request["v"] != 1:
            raise ValueError(f"the message has version {request['v']!r}, and this program reads version 1")
        return {"v": 1, "order": request["order"], **self.server.payments.answer(request)}

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only errors are logged."""


def main() -> None:
    parser = argparse.ArgumentParser(description="A Lockstep participant that takes payments. Set PAYMENT_TOKEN.")
    parser.add_argument("--port", type=int, default=7421, help="where it listens, on 127.0.0.1")
    parser.add_argument("--store", default="payment.db", metavar="FILE", help="the database")
    parser.add_argument("--orders", metavar="URL", help="the coordinator, which it wakes after an approval")
    args = parser.parse_args()
    token = os.environ.get("PAYMENT_TOKEN") or parser.error("set PAYMENT_TOKEN to the token that the coordinator sends")

    server = Server(args.port, Payments(args.store), token, args.orders)
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    # Whatever was answered is stored, so it is safe to end at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    main()
