"""A release's services on private servers, and the files that keep what they stored and answered."""

import gzip
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SERVICES = ["tickets", "orders", "store", "delivery"]
PATIENCE = 90
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(what: object, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.05)


def includes(whole: Any, part: Any) -> bool:
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(name in whole and includes(whole[name], part[name]) for name in part)
    if isinstance(part, list):
        return isinstance(whole, list) and len(whole) == len(part) and all(map(includes, whole, part))
    return bool(whole == part)


def output(*command: str | Path, **options: Any) -> str:
    return str(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout)


class Payment(BaseHTTPRequestHandler):
    """A participant over HTTP that keeps nothing, and answers a reserve as its card says."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = {"v": 1, "order": request["order"]}
        if request["type"] == "reserve":
            (line,) = request["lines"]
            card = line["data"]["card"]
            if card == "silent":
                return self.send_error(503)
            if card == "declined":
                reply |= {"type": "no", "pool": line["pool"], "reason": "card declined"}
            else:
                amount = line["amount"] - (card == "short")
                reply |= {"type": "yes", "units": [[]], "amounts": [amount], "data": {"authorisation": card}}
        else:
            reply["type"] = {"commit": "committed", "abort": "aborted", "return": "returned"}[request["type"]]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


class Deployment:
    def __init__(self, binary: Path, database: str, roles: str, folder: Path, cleanup: ExitStack) -> None:
        self.binary, self.roles, self.folder, self.cleanup = binary, roles, folder, cleanup
        self.is_postgres = database == "postgres"
        self.port, self.nats_port = free_port(), free_port()
        self.log = cleanup.enter_context((folder / "log").open("w"))
        # What another program did to the tables that are captured.
        self.application: list[str] = []
        self.payment = ThreadingHTTPServer(("127.0.0.1", 0), Payment)
        threading.Thread(target=self.payment.serve_forever, daemon=True).start()
        if self.is_postgres:
            self.start_postgres()
        self.start_nats()

    def spawn(self, *command: str | Path, **options: Any) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(command, cwd=self.folder, stdout=self.log, stderr=self.log, **options)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.send_signal, signal.SIGINT)
        return process

    def start_postgres(self) -> None:
        programs = max(Path("/usr/lib/postgresql").iterdir(), key=lambda version: int(version.name)) / "bin"
        # PostgreSQL refuses to run as root.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(self.folder, "nobody")
        initdb = ["--pgdata=postgres", "--auth=trust", "--username=lockstep", "--encoding=UTF8", "--locale=C", "-N"]
        output(programs / "initdb", *initdb, cwd=self.folder, **user)
        # It has a socket in the private folder, and no port.
        self.spawn(programs / "postgres", "-D", "postgres", "-F", "-h", "", "-k", self.folder, **user)
        until("PostgreSQL is up", lambda: subprocess.call(["pg_isready", "-qh", self.folder]) == 0)
        for service in SERVICES:
            self.psql("postgres", "--command", f"CREATE DATABASE {service}")

    def store(self, service: str) -> str:
        if self.is_postgres:
            return f"postgres:///{service}?host={self.folder}&user=lockstep"
        return f"sqlite://{self.folder}/{service}.db"

    def psql(self, service: str, *arguments: str | Path) -> None:
        output("psql", "--quiet", "--set=ON_ERROR_STOP=1", self.store(service), *arguments)

    def run_in_application(self, statement: str) -> None:
        self.application.append(f"{statement};\n")
        self.psql("tickets", "--command", statement)

    def start_nats(self) -> None:
        port = str(self.nats_port)
        self.nats = self.spawn("nats-server", "--jetstream", "--store_dir=nats", "--addr=127.0.0.1", "--port", port)
        until("NATS is up", lambda: listens(self.nats_port))

    def stop_nats(self) -> None:
        self.nats.terminate()
        self.nats.wait()

    def ask_nats(self, subject: str, payload: str) -> None:
        with socket.create_connection(("127.0.0.1", self.nats_port), PATIENCE) as link, link.makefile("rb") as lines:
            request = f"PUB {subject} answer {len(payload.encode())}\r\n{payload}\r\n"
            link.sendall(f'CONNECT {{"verbose": false}}\r\nSUB answer 1\r\n{request}'.encode())
            next(line for line in lines if line.startswith(b"MSG"))
            assert "error" not in json.loads(next(lines))

    def start(self, settings: str = "", clock: str = "") -> None:
        """Runs every service, with more `settings` in dotted keys, and a clock that is ahead by `clock`."""
        lines = [self.roles, settings, f"nats.url = 'nats://127.0.0.1:{self.nats_port}'"]
        lines += [f"services.{service}.store = '{self.store(service)}'" for service in SERVICES]
        if "payment" in self.roles:
            lines.append(f"services.payment.url = 'http://127.0.0.1:{self.payment.server_port}'")
        (self.folder / "lockstep.toml").write_text("\n".join(lines))
        variables = dict(os.environ)
        if clock:
            library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
            variables |= {"LD_PRELOAD": str(library), "FAKETIME": clock, "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
        serve = ["serve", "--config=lockstep.toml", f"--listen=127.0.0.1:{self.port}"]
        self.services = self.spawn(self.binary, *serve, env=variables)
        until("the services listen", lambda: listens(self.port) or self.services.poll() is not None)

    def stop(self) -> None:
        self.services.terminate()
        assert self.services.wait() == 0

    def command(self, *arguments: str | Path, exits: int = 0) -> None:
        status = subprocess.call([self.binary, *arguments, "--config=lockstep.toml"], cwd=self.folder, stdout=self.log)
        assert status == exits, (arguments, status)

    def restore(self, service: str, backup: str) -> None:
        if self.is_postgres:
            self.psql("postgres", "--command", f"DROP DATABASE {service}", "--command", f"CREATE DATABASE {service}")
            self.psql(service, "--file", self.folder / backup / f"{service}.sql")
        else:
            for file in self.folder.glob(f"{service}.db*"):
                file.unlink()
            shutil.copy(self.folder / backup / f"{service}.db", self.folder)

    def call(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", data, method=method)
        try:
            with HTTP.open(request, timeout=PATIENCE) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)

    def do(self, method: str, path: str, body: Any = None) -> Any:
        status, answer = self.call(method, path, body)
        assert status < 300, (method, path, answer)
        return answer

    def expect(self, path: str, **members: Any) -> None:
        try:
            until((path, members), lambda: includes(self.call("GET", path)[1], members))
        except TimeoutError as error:
            error.add_note(f"it is {self.call('GET', path)}")
            raise

    def keep_stores(self, target: Path) -> None:
        """Writes each whole database as SQL, with its functions, triggers and mirrors."""
        target.mkdir()
        for service in SERVICES:
            if self.is_postgres:
                dump = output("pg_dump", "--no-owner", self.store(service))
                dump = re.sub(r"^(--.*|\\(un)?restrict .*|)\n", "", dump, flags=re.MULTILINE)
            else:
                with closing(sqlite3.connect(self.folder / f"{service}.db")) as database:
                    dump = "\n".join([*database.iterdump(), ""])
            (target / f"{service}.sql").write_text(dump)

    def keep_backups(self, target: Path, has_command: bool) -> None:
        """Takes them as the release's manual says."""
        if has_command:
            self.command("backup", "--to", target)
        else:
            target.mkdir()
            for service in SERVICES:
                if self.is_postgres:
                    output("pg_dump", "--format=custom", f"--file={target}/{service}.dump", self.store(service))
                else:
                    output("sqlite3", self.folder / f"{service}.db", f".backup {target}/{service}.db")
        for file in list(target.iterdir()):
            file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
            file.unlink()
        if self.application:
            (target / "application.sql").write_text("".join(self.application))
