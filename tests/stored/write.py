#!/usr/bin/env python3
"""Has a release do some of everything, and keeps what it stored and answered, for tests/system/stored.rs.

    tests/stored/write.py BINARY SCHEMA

It replaces `SCHEMA/sqlite` and `SCHEMA/postgres` beside this file. Each of them has:

    lockstep.toml     the configuration, without its servers
    store/, backup/   each service's database as SQL, and its backup
    written           the time at which they were left, in seconds since the Unix epoch
    answers.jsonl     requests that change nothing, and what the release answered while NATS was down
    feeds.jsonl       each change of each feed, with the cursor after it
    afterwards.jsonl  requests that finish the work a day later, and what the release's answers included
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

from deployment import SERVICES, Deployment, includes

Json = dict[str, Any]

ROLES = """\
timing.order_deadline = "30d"
timing.hold_timer = "1s"
timing.repair_every = "1s"
services.tickets.owns = {collections}
services.orders.replicates = {collections}
services.orders.coordinates = {participants}
services.orders.follows = [
  {{ collection = "legacy", stream = "TICKETING", subjects = ["ticket:updated"], key = "id", version = "version" }},
]
services.store.participant = true
services.delivery.participant = true
"""
PAYMENT = """\
services.payment.amounts = true
services.payment.returns = true
services.orders.mirrors = [{ collection = "tickets", table = "ticket_copies" }]
"""
CAPTURE = """\
services.tickets.schema = "lockstep"
services.tickets.captures = [{ collection = "shows", table = "public.shows" }]
"""
TICKETS, COPIES, FOLLOWED = "/v1/records/tickets", "/v1/replicas/orders/tickets", "/v1/replicas/orders/legacy"
BURGERS, FLOUR, AGENTS = "/v1/stock/store/burger", "/v1/stock/store/flour", "/v1/stock/delivery/agents"
KEYS = ["CZQ", quote("été/1", safe=""), "ada", "bob", "nul", "late"]
BURGER = {"participant": "store", "pool": "burger"}
AGENT = {"participant": "delivery", "pool": "agents"}
RETURNING: Json = {"return": "returning"}
RETURNED: Json = {"return": "returned"}


def order(*lines: Json, **options: Any) -> Json:
    return {"lines": list(lines), **options}


def flour(amount: int) -> Json:
    return {"participant": "store", "pool": "flour", "amount": amount}


def card(name: str) -> Json:
    return {"participant": "payment", "pool": "cards", "amount": 2599, "data": {"card": name, "cvc": None}}


def quoted(key: str, **version: int) -> Json:
    return BURGER | {"quote": {"collection": "tickets", "key": key, **version}}


MEAL, MANUAL = order(BURGER, AGENT), order(BURGER, AGENT, confirm="manual")


class Story:
    def __init__(self, deployment: Deployment, schema: int) -> None:
        self.it, self.schema = deployment, schema
        self.placed: dict[str, Json] = {}
        self.afterwards: list[Json] = []

    def place(self, name: str, terms: Json, state: str) -> None:
        self.placed[name] = terms
        self.it.do("PUT", f"/v1/orders/{name}?wait=0", terms)
        self.it.expect(f"/v1/orders/{name}", state=state)

    def tell(self, name: str, action: str, body: Json | None = None, **members: Any) -> None:
        self.it.do("POST", f"/v1/orders/{name}/{action}" + ("" if action in ("erase", "extend") else "?wait=0"), body)
        self.it.expect(f"/v1/orders/{name}", **members)

    def write(self, key: str, *values: Any) -> None:
        for value in values:
            version = self.it.do("PUT", f"{TICKETS}/{key}", value)["version"]
            self.it.expect(f"{COPIES}/{key}", version=version)

    def open_the_shop(self) -> None:
        self.it.ask_nats("$JS.API.STREAM.CREATE.TICKETING", '{"name": "TICKETING", "subjects": ["ticket:updated"]}')
        if "shows" in self.it.roles:
            self.it.run_in_application("CREATE TABLE public.shows (id text PRIMARY KEY, title text, price numeric)")
            self.it.run_in_application("INSERT INTO public.shows VALUES ('1', 'Opera', 10), ('2', 'Circus', 25.50)")
        self.it.start()
        self.write("CZQ", {"price": 10}, {"price": 50})
        self.it.do("POST", BURGERS, {"units": [f"b{number:02}" for number in range(30)] + ["window", "corner", "été"]})
        self.it.do("POST", AGENTS, {"units": [f"a{number:02}" for number in range(30)]})
        if self.schema >= 2:
            self.it.do("PUT", f"{FLOUR}/adjustments/harvest", {"add": 100_000})
            self.it.do("PUT", f"{FLOUR}/adjustments/mice", {"add": -500})

    def end_orders_in_every_way(self, prefix: str) -> None:
        rich = order(quoted("CZQ", version=2), AGENT | {"quantity": 2}, metadata={"z": [1.50, "é"], "a": 7}, ttl="9d")
        self.place(f"{prefix}plain", MEAL, "committed")
        self.place(f"{prefix}quoted", rich, "committed")
        self.place(f"{prefix}greedy", order(BURGER, AGENT | {"quantity": 99}), "aborted")
        self.place(f"{prefix}no-such-pool", order(BURGER | {"pool": "salad"}), "aborted")
        self.place(f"{prefix}expired", MANUAL | {"ttl": "2s"}, "aborted")
        self.place(f"{prefix}cancelled", order(BURGER | {"units": ["window", "corner"]}, confirm="manual"), "held")
        self.tell(f"{prefix}cancelled", "cancel", state="aborted")
        self.tell(f"{prefix}never-placed", "cancel", state="aborted")
        self.tell(f"{prefix}cancelled-ahead", "cancel", state="aborted")
        self.place(f"{prefix}cancelled-ahead", MEAL, "aborted")
        self.place(f"{prefix}given-back", order(BURGER | {"units": ["été"]}, quoted("CZQ")), "committed")
        self.it.do("POST", f"/v1/stock/store/orders/{prefix}given-back/return")
        if self.schema < 2:
            return
        self.place(f"{prefix}paid", order(BURGER | {"data": [1]}, flour(2500), card("visa")), "committed")
        self.place(f"{prefix}no-flour", order(flour(9_000_000)), "aborted")
        self.place(f"{prefix}declined", order(flour(10), card("declined")), "aborted")
        self.place(f"{prefix}bad-answer", order(BURGER, card("short")), "aborted")
        self.place(f"{prefix}silent", order(BURGER, card("silent"), ttl="3s"), "aborted")
        self.place(f"{prefix}returned", order(BURGER, flour(100), AGENT, card("amex")), "committed")
        self.tell(f"{prefix}returned", "return", **RETURNED)
        self.place(f"{prefix}erased", order(quoted("CZQ"), card("secret"), metadata="private"), "committed")
        self.tell(f"{prefix}erased", "erase", erased=True)

    def prune(self) -> None:
        """`delivery` keeps everything, so that the audit has one whole journal of stock."""
        self.end_orders_in_every_way("old-")
        self.it.stop()
        self.it.start("\n".join(f"services.{service}.retain = '1s'" for service in ["tickets", "orders", "store"]))
        for name in [*self.placed, "old-never-placed"]:
            self.it.expect(f"/v1/orders/{name}", pruned=True)
        self.it.expect("/v1/holds/store/old-returned", pruned=True)
        self.it.expect(f"{TICKETS}/CZQ/history", items=[{"version": 2}])
        self.it.expect(f"{COPIES}/CZQ/history", items=[{"version": 2}])

    def lose_and_recover(self) -> None:
        """Restores the coordinator, then a participant and then the owner, each to a backup that lacks some work."""
        self.place("confirmed-since", MANUAL, "held")
        self.place("doubtful", order(BURGER, flour(7), AGENT, confirm="manual", metadata=1), "held")
        self.void_cursor = self.it.do("GET", "/v1/changes/orders?after=now")["next"]
        self.it.command("backup", "--to", "first")
        self.place("forgotten", order(BURGER, confirm="manual"), "held")
        self.tell("forgotten", "cancel", state="aborted")
        self.place("forgotten-returned", order(BURGER), "committed")
        self.tell("forgotten-returned", "return", **RETURNED)
        for name in ["forgotten", "forgotten-returned"]:
            self.it.expect(f"/v1/holds/store/{name}", pruned=True)
        self.it.stop()
        self.it.start()
        self.tell("confirmed-since", "confirm", state="committed")
        self.place("rebuilt", order(BURGER, flour(20), AGENT, metadata="lost"), "committed")
        self.place("rebuilt-aborted", MANUAL, "held")
        self.tell("rebuilt-aborted", "cancel", state="aborted")
        self.place("rebuilt-returned", MEAL, "committed")
        self.tell("rebuilt-returned", "return", **RETURNED)
        for name in ["rebuilt-doubtful", "resolved-committed", "resolved-aborted"]:
            self.place(name, MANUAL, "held")
        self.recover("orders", "first", exits=1)
        self.place("rebuilt-aborted", MANUAL, "aborted")
        for state in ["committed", "aborted"]:
            self.tell(f"resolved-{state}", "resolve", {"as": state}, state=state)

        self.it.command("backup", "--to", "second")
        self.place("hold-recovered", order(BURGER, flour(30), AGENT), "committed")
        self.write("bob", {"phone": 1}, {"phone": 2})
        self.recover("store", "second")
        self.recover("tickets", "second", exits=1)

    def recover(self, service: str, backup: str, exits: int = 0) -> None:
        self.it.stop()
        self.it.restore(service, backup)
        if service == "tickets" and self.it.application:
            self.it.psql(service, "--command", "".join(self.it.application))
        self.it.command("recover", "--restored", service, exits=exits)
        self.it.start()

    def trade(self) -> None:
        self.end_orders_in_every_way("")
        self.place("partly-returned", order(BURGER | {"units": ["window", "corner"]}, AGENT), "committed")
        self.it.do("POST", "/v1/stock/store/orders/partly-returned/return", {"units": ["corner"], "retire": True})
        retiring = self.it.do("GET", "/v1/orders/plain")["lines"][0]["units"][0]
        self.it.do("DELETE", f"{BURGERS}/units/{retiring}")
        self.it.do("DELETE", f"{AGENTS}/units/a29")
        self.write(KEYS[1], {"price": 1})
        self.it.do("DELETE", f"{TICKETS}/{KEYS[1]}")
        self.it.expect(f"{COPIES}/{KEYS[1]}/history", items=[{}, {"deleted": True}])
        for event in ['{"id": "CZQ", "version": 1}', '{"id": "CZQ", "version": 3}', '{"id": "bad"}', "not JSON"]:
            self.it.ask_nats("ticket:updated", event)
        self.it.expect("/v1/dead-letters/orders", items=[{}, {}])

    def dispute(self) -> None:
        self.place("amount-returned", order(BURGER, flour(40)), "committed")
        self.it.do("POST", "/v1/stock/store/orders/amount-returned/return", {"pool": "flour"})
        for name in ["contradicted", "resolved-contradiction"]:
            self.place(name, MANUAL, "held")
            self.it.do("POST", f"/v1/holds/delivery/{name}/free")
            self.tell(name, "confirm", contradicted_by=["delivery"], waits_for=["delivery"])
        self.tell("resolved-contradiction", "resolve", {"as": "aborted"}, state="aborted")

    def erase_and_capture(self) -> None:
        self.write("ada", {"phone": 3}, {"phone": 4})
        self.place("quote-erased", order(quoted("ada")), "committed")
        for key in ["ada", "bob"]:
            assert self.it.do("POST", f"{TICKETS}/{key}/erase?wait=60")["complete"]
        self.write("bob", {"phone": 5})
        # PostgreSQL's mirror refuses it.
        self.write("nul", "\0")
        self.write("late", 1)
        self.it.ask_nats("ticket:updated", '{"id": "CZQ", "version": 1, "other": "content"}')
        self.it.expect("/v1/dead-letters/orders", items=[{}, {}, {}])
        if self.it.application:
            self.it.run_in_application("UPDATE public.shows SET price = 12 WHERE id = '1'")
            self.it.run_in_application("DELETE FROM public.shows WHERE id = '2'")
            self.it.run_in_application("INSERT INTO public.shows VALUES ('..', 'No key may be this', 0)")
            self.it.expect("/v1/dead-letters/tickets", items=[{}])
            self.it.expect("/v1/replicas/orders/shows", items=[{"key": "1", "value": {"price": 12}}])
            assert self.it.do("POST", "/v1/records/shows/2/erase?wait=60")["complete"]

    def leave_work_unfinished(self) -> None:
        for name in ["held", "committing", "aborting"]:
            self.place(name, MANUAL, "held")
        self.place("expiring", MANUAL | {"ttl": "6h"}, "held")
        if self.schema >= 2:
            self.place("extended", order(quoted("CZQ"), flour(50), card("visa"), confirm="manual", ttl="6h"), "held")
            self.tell("extended", "extend", {"ttl": "20d"})
            self.place("returning", order(BURGER, flour(60), AGENT), "committed")
        self.it.stop_nats()
        self.it.do("PUT", f"{TICKETS}/CZQ", {"price": 100})
        self.tell("committing", "confirm", state="committing")
        self.tell("aborting", "cancel", state="aborting")
        self.place("reserving", MEAL, "reserving")
        if self.schema >= 2:
            self.tell("returning", "return", **RETURNING)
            self.it.do("POST", f"{TICKETS}/late/erase")

    def questions(self) -> list[tuple[str, str, Json | None]]:
        states = ["reserving", "held", "committing", "committed", "aborting", "aborted"]
        paths = ["/v1/orders", *(f"/v1/orders?state={state}" for state in states), "/v1/dead-letters/orders"]
        paths += [f"/v1/orders?limit=3&after={self.it.do('GET', '/v1/orders?limit=3')['next']}"]
        paths += [TICKETS, COPIES, FOLLOWED, f"{FOLLOWED}/CZQ/history", f"{BURGERS}/units", f"{AGENTS}/units"]
        paths += [
            f"{records}/{key}{part}" for records in [TICKETS, COPIES] for key in KEYS for part in ["", "/history"]
        ]
        paths += [f"/v1/{kind}/{participant}" for kind in ["stock", "holds"] for participant in ["store", "delivery"]]
        for name in [*self.placed, "never-placed", "old-never-placed"]:
            holds = [f"/v1/holds/{participant}/{name}" for participant in ["store", "delivery"]]
            holds = [path for path in holds if self.it.call("GET", path)[0] == 200]
            paths += [f"/v1/orders/{name}", f"/v1/orders/{name}/history", *holds]
            paths += [f"{path}/history" for path in holds if self.schema >= 2]
        if self.schema >= 2:
            paths += [f"{TICKETS}/{key}/erasure" for key in ["ada", "bob", "late"]]
        if self.it.application:
            paths += ["/v1/dead-letters/tickets", "/v1/records/shows/2/erasure", "/v1/replicas/orders/shows"]
            paths += [f"/v1/records/shows/{key}/history" for key in [1, 2]]
        questions: list[tuple[str, str, Json | None]] = [("GET", path, None) for path in paths]
        # Placing an order again shows that its terms, or a tombstone's hash of them, mean what they meant.
        for name, terms in self.placed.items():
            # It would take these terms.
            if name == "forgotten":
                continue
            questions.append(("PUT", f"/v1/orders/{name}?wait=0", terms))
            if "erased" not in name:
                questions.append(("PUT", f"/v1/orders/{name}?wait=0", terms | {"metadata": "other"}))
        if self.schema >= 2:
            questions += [("PUT", f"{FLOUR}/adjustments/mice", {"add": add}) for add in [-500, 1]]
            refused = ["rebuilt/return", "old-paid/return", "doubtful/confirm", "plain/cancel", "expired/confirm"]
            questions += [("POST", f"/v1/orders/{action}?wait=0", None) for action in refused]
            questions.append(("GET", f"/v1/changes/orders?after={self.void_cursor}", None))
        return questions

    def answers(self) -> list[Json]:
        exchanges = []
        for method, path, body in self.questions():
            status, answer = self.it.call(method, path, body)
            # A problem's words are for people, and the cursors of a later release may look different.
            answer = {"code": answer["code"]} if status >= 400 else answer
            answer.pop("next", None)
            # A capture writes its dead letter again when it reads the restored table.
            if path == "/v1/dead-letters/tickets":
                answer["items"] = [{"collection": letter["collection"]} for letter in answer["items"]]
            exchanges.append({"method": method, "path": path, "body": body, "status": status, "answer": answer})
        return exchanges

    def feeds(self) -> list[Json]:
        changes = []
        for service in SERVICES:
            after = ""
            while (page := self.it.do("GET", f"/v1/changes/{service}?limit=1{after}"))["items"]:
                changes.append({"service": service, "change": page["items"][0], "cursor": page["next"]})
                after = f"&after={page['next']}"
        return changes

    def then(self, method: str, path: str, body: Any = None, **answer: Any) -> None:
        if method == "GET":
            self.it.expect(path, **answer)
        status, whole = self.it.call(method, path, body)
        assert status < 300 and includes(whole, answer), (path, whole)
        self.afterwards.append({"method": method, "path": path, "body": body, "status": status, "answer": answer})

    def finish_the_work(self) -> None:
        self.it.ask_nats("ticket:updated", '{"id": "CZQ", "version": 2}')
        self.then("GET", f"{FOLLOWED}/CZQ/history", items=[{"version": version} for version in [1, 2, 3]])
        self.then("GET", f"{COPIES}/CZQ", version=3, value={"price": 100})
        self.then("PUT", f"{TICKETS}/CZQ", {"price": 200}, version=4)
        self.then("GET", f"{COPIES}/CZQ", version=4, value={"price": 200})
        for name, state in [("committing", "committed"), ("aborting", "aborted"), ("reserving", "committed")]:
            self.then("GET", f"/v1/orders/{name}", state=state)
        self.then("GET", "/v1/orders/expiring", state="aborted", reason={"code": "expired"})
        self.then("POST", "/v1/orders/held/confirm?wait=60", state="committed")
        self.then("PUT", "/v1/orders/new?wait=60", MEAL, state="committed")
        self.then("POST", "/v1/stock/store/orders/plain/return", state="returned")
        if self.schema >= 2:
            self.then("GET", "/v1/orders/returning", **RETURNED)
            self.then("PUT", "/v1/orders/forgotten?wait=60", self.placed["forgotten"], state="aborted")
            self.then("POST", "/v1/orders/extended/confirm?wait=60", state="committed")
            for name in ["paid", "erased", "confirmed-since", "partly-returned", "amount-returned", "hold-recovered"]:
                self.then("POST", f"/v1/orders/{name}/return?wait=60", **RETURNED)
            self.then("POST", "/v1/stock/store/orders/old-paid/return", lines=[{}, {"returned_amount": 2500}])
            for name, state in [
                ("doubtful", "committed"),
                ("rebuilt-doubtful", "aborted"),
                ("contradicted", "aborted"),
            ]:
                self.then("POST", f"/v1/orders/{name}/resolve?wait=60", {"as": state}, state=state)
            self.then("GET", f"{TICKETS}/late/erasure", complete=True)
            self.then("GET", f"{COPIES}/late/history", items=[{"version": 2, "erased": True}])
            self.then("PUT", f"{TICKETS}/bob", {"phone": 6}, version=5)
            self.then("GET", f"{COPIES}/bob", version=5)
        if self.it.application:
            self.then("GET", "/v1/replicas/orders/shows/3", version=1, value={"title": "Ballet"})
            self.then("GET", "/v1/replicas/orders/shows/1", version=2, value={"price": 12})
        for participant in ["store", "delivery"]:
            self.then("GET", f"/v1/holds/{participant}", items=[])
            self.then("GET", f"/v1/stock/{participant}", items=self.it.do("GET", f"/v1/stock/{participant}")["items"])

    def tell_and_keep(self, target: Path) -> None:
        self.open_the_shop()
        if self.schema >= 2:
            self.prune()
            self.lose_and_recover()
        self.trade()
        if self.schema >= 2:
            self.dispute()
            self.erase_and_capture()
        self.leave_work_unfinished()
        write_lines(target / "answers.jsonl", self.answers())
        write_lines(target / "feeds.jsonl", self.feeds())
        self.it.stop()
        if self.it.application:
            self.it.run_in_application("INSERT INTO public.shows VALUES ('3', 'Ballet', 40)")
        self.it.keep_stores(target / "store")
        self.it.keep_backups(target / "backup", has_command=self.schema >= 2)
        (target / "written").write_text(f"{int(time.time()) + 1}\n")
        (target / "lockstep.toml").write_text(self.it.roles)

        self.it.start_nats()
        self.it.start(clock="+1d")
        self.finish_the_work()
        self.it.stop()
        self.it.command("audit")
        write_lines(target / "afterwards.jsonl", self.afterwards)


def write_lines(path: Path, lines: list[Json]) -> None:
    path.write_text("".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines))


def roles(schema: int, database: str) -> str:
    captures = schema >= 2 and database == "postgres"
    collections = ["tickets", "shows"] if captures else ["tickets"]
    participants = ["store", "delivery", "payment"] if schema >= 2 else ["store", "delivery"]
    text = ROLES.format(collections=json.dumps(collections), participants=json.dumps(participants))
    return text + (PAYMENT if schema >= 2 else "") + (CAPTURE if captures else "")


def main(binary: Path, schema: int) -> None:
    for database in ["sqlite", "postgres"]:
        target = Path(__file__).resolve().parent / str(schema) / database
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            deployment = Deployment(binary, database, roles(schema, database), folder, cleanup)
            try:
                Story(deployment, schema).tell_and_keep(target)
            except Exception:
                print(*(folder / "log").read_text().splitlines()[-30:], sep="\n", file=sys.stderr)
                raise


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
