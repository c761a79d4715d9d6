#!/usr/bin/env python3
"""A Lockstep participant over HTTP that takes payments. It needs only Python, and keeps its payments in SQLite.

    PAYMENT_TOKEN=secret payment.py --port 7421

A reserve authorises a card, a commit captures the money, an abort voids it, and a return refunds it. No money really
moves: every card is good, except `tok_declined`. docs/participants.md has the messages and the rules.
"""

import argparse
import hmac
import json
import os
import signal
import sqlite3
import threading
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
    vote TEXT NOT NULL  -- the answer to a reserve, so that a repeat gets the same
);
"""

MAX_BODY_BYTES = 1 << 20

Message = dict[str, Any]
NO: Message = {"type": "no"}
COMMITTED: Message = {"type": "committed"}
ABORTED: Message = {"type": "aborted"}
RETURNED: Message = {"type": "returned"}
CONFLICT: Message = {"type": "conflict"}


def authorise(lines: list[Message]) -> Message:
    """A real service would ask its payment provider here, with the order's id as the idempotency key."""
    for line in lines:
        data = line.get("data")
        card = data.get("card") if isinstance(data, dict) else None
        if line["pool"] != "cards" or "amount" not in line or not card:
            return {"type": "no", "reason": "a line needs the pool `cards`, an `amount` and `data.card`"}
        if card == "tok_declined":
            return {"type": "no", "reason": "card declined"}
    return {
        "type": "yes",
        "units": [[] for _ in lines],
        "amounts": [line["amount"] for line in lines],
        "data": {"authorisation": f"a-{uuid.uuid4().hex[:8]}"},
    }


class Payments:
    """The participant's rules. Each answer is one transaction, which is on disk when it returns."""

    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.db.executescript(SCHEMA)
        self.lock = threading.Lock()

    def answer(self, kind: str, order: str, coordinator: str, lines: list[Message]) -> Message:
        with self.lock, self.db:
            self.db.execute("BEGIN IMMEDIATE")
            query = "SELECT coordinator, state, vote FROM payments WHERE order_id = ?"
            holder, state, vote = self.db.execute(query, [order]).fetchone() or (coordinator, None, "")
            if holder != coordinator:
                return {"reserve": NO, "commit": CONFLICT, "abort": ABORTED, "return": CONFLICT}[kind]

            match kind, state:
                case "reserve", None:
                    return self._record(order, coordinator, authorise(lines))
                case "reserve", "void":
                    earlier = dict(json.loads(vote))
                    return earlier if earlier["type"] == "no" else NO
                # A coordinator that has forgotten the order may have taken its id for another.
                case "reserve", _:
                    yes = dict(json.loads(vote))
                    return yes if yes["amounts"] == [line.get("amount") for line in lines] else NO
                case "commit", "authorised":
                    self._move(order, "captured")
                    return COMMITTED
                case "commit", "captured" | "refunded":
                    return COMMITTED
                # An abort can overtake its reserve, so it is remembered even for an unknown order.
                case "abort", None:
                    self._record(order, coordinator, NO)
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

    def _record(self, order: str, coordinator: str, vote: Message) -> Message:
        state = "authorised" if vote["type"] == "yes" else "void"
        row = [order, coordinator, state, sum(vote.get("amounts", [])), json.dumps(vote)]
        self.db.execute("INSERT INTO payments VALUES (?, ?, ?, ?, ?)", row)
        return vote

    def _move(self, order: str, state: str) -> None:
        self.db.execute("UPDATE payments SET state = ? WHERE order_id = ?", [state, order])


class Server(ThreadingHTTPServer):
    # The coordinator may open many connections at once.
    request_queue_size = 128

    def __init__(self, port: int, payments: Payments, token: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.payments, self.authorization = payments, f"Bearer {token}".encode()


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
        if request["v"] != 1:
            raise ValueError(f"the message has version {request['v']!r}, and this program reads version 1")
        order, lines = request["order"], request.get("lines", [])
        answer = self.server.payments.answer(request["type"], order, request["coordinator"], lines)
        return {"v": 1, "order": order, **answer}

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only errors are logged."""


def main() -> None:
    parser = argparse.ArgumentParser(description="A Lockstep participant that takes payments. Set PAYMENT_TOKEN.")
    parser.add_argument("--port", type=int, default=7421, help="where it listens, on 127.0.0.1")
    parser.add_argument("--store", default="payment.db", metavar="FILE", help="the database")
    args = parser.parse_args()
    token = os.environ.get("PAYMENT_TOKEN") or parser.error("set PAYMENT_TOKEN to the token that the coordinator sends")

    server = Server(args.port, Payments(args.store), token)
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    # Whatever was answered is stored, so it is safe to end at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    main()
