# Each target installs what it needs. `make help` lists them.

CARGO ?= cargo
VENV := .venv
EXPLORER := model/explorer
# The fault suite builds this by itself, since no crate of the workspace may have unsafe code.
PRELOAD := tests/preload/unsynced.rs
# Black-box tests often wait for a server, so two run on each core.
TEST_THREADS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) \* 2)
SOURCES = git ls-files --cached --others --exclude-standard
SHELL_SCRIPTS = $(shell $(SOURCES) | xargs grep -slE '^.!/.*\b(ba)?sh$$')
# Tests are linted, but only source is type-checked.
PYTHON_SOURCE = $(shell $(SOURCES) '*.py' ':!tests')

.NOTPARALLEL:
.PHONY: compatibility compatibility-planted simulate simulate-planted
.PHONY: mutants help demo test test-browser screenshot test-install test-debian13 soak soak-planted planted bench lint build compiler tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-22s %s\n", $$1, $$2 }' Makefile

demo: compiler ## Build Lockstep, and watch both protocols run
	@scripts/need nats-server
	$(CARGO) run --locked -- demo

test: lint ## Run the linters and every test
	$(CARGO) test --locked --workspace --no-fail-fast -- --test-threads=$(TEST_THREADS)
	npm --prefix $(EXPLORER) --silent test

test-browser: compiler tools ## Test the Explorer and the console in Chromium; PICTURES=folder saves every flaw's diagram
	$(CARGO) build --locked
	npm --prefix $(EXPLORER) --silent test

screenshot: compiler tools ## Make the manual's pictures again
	$(CARGO) build --locked
	npm --prefix $(EXPLORER) --silent run screenshot

test-debian13: compiler tools ## Run every test against Debian 13's nats-server
	scripts/debian13-nats-server target/debian13
	LOCKSTEP_NATS_SERVER=$(CURDIR)/target/debian13/usr/sbin/nats-server $(CARGO) test --locked --workspace --no-fail-fast

soak: compiler ## Run the long fault suite on both stores; LOCKSTEP_SEED=N repeats a run
	@scripts/need nats-server postgresql pgbouncer faketime
	$(if $(LOCKSTEP_BINARY),,$(CARGO) build --locked --release)
	LOCKSTEP_BINARY=$(or $(LOCKSTEP_BINARY),target/release/lockstep) \
	  $(CARGO) test --locked --test system -- faults::soak churn::soak schemas::soak --ignored --nocapture --test-threads=1

simulate: compiler ## Simulate more than a million faults; SEED=N starts from that seed, and not from the time
	$(CARGO) run --locked --release -- simulate --runs 25000 --seed $(or $(SEED),$$(date +%s)00000)

simulate-planted: compiler ## Plant bugs in a copy of the runtime, and see that the simulation finds each within a minute
	@scripts/need patch
	scripts/simulate-planted

planted: compiler ## Plant five bugs in a copy of the runtime, one at a time, and see that replay catches each
	@scripts/need nats-server patch
	scripts/replay-planted

soak-planted: compiler ## Plant bugs in a copy of the source, and see that the fault suite fails on each
	@scripts/need nats-server postgresql faketime patch
	scripts/soak-planted

compatibility: compiler tools ## Check old stores and backups, a rolling upgrade, and the programs of the released docs
	@scripts/need git
	scripts/compatibility programs
	scripts/compatibility deployments

compatibility-planted: compiler ## Plant breaking changes in a copy of the source, and see that those checks fail on each
	@scripts/need nats-server postgresql faketime git jq patch
	scripts/compatibility-planted

bench: compiler ## Measure Lockstep beside its baselines; ARGS=--help lists the rows and settings
	@scripts/need nats-server postgresql pgbench spin python3
	@$(CARGO) bench --locked --bench targets -- $(ARGS)

mutants: compiler ## Mutate the protocols' rules, and see that the model's checks notice
	@scripts/need python3 git
	scripts/mutants

lint: compiler tools ## Run the formatters' checks, the linters and the type checkers
	$(CARGO) fmt --all --check
	rustfmt --check --edition 2024 $(PRELOAD)
	clippy-driver --edition 2024 --crate-type cdylib --emit metadata --out-dir target/tmp -D warnings $(PRELOAD)
	for planted in tests/planted/*/*.patch; do git apply --check $$planted || exit; done
	shellcheck $(SHELL_SCRIPTS)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(if $(PYTHON_SOURCE),$(VENV)/bin/mypy --strict $(PYTHON_SOURCE))
	npm --prefix $(EXPLORER) --silent run lint
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings

test-install: compiler ## Install by path, from git and from packages, and run each copy; INSTALL_FLAGS=--debug is quick
	@scripts/need nats-server curl git
	scripts/test-install $(INSTALL_FLAGS)

build: compiler
	$(CARGO) test --locked --workspace --no-run

compiler:
	@scripts/need cargo cc pkg-config libssl-dev

# What the linters and the tests run.
tools: $(VENV)/installed $(EXPLORER)/node_modules/.package-lock.json
	@scripts/need nats-server postgresql pgbouncer faketime spin chromium shellcheck curl jq sqlite3 openssl socat

$(EXPLORER)/node_modules/.package-lock.json: $(EXPLORER)/package-lock.json
	@scripts/need npm
	npm --prefix $(EXPLORER) ci --ignore-scripts --no-audit --no-fund

$(VENV)/installed: scripts/requirements.txt
	@scripts/need python3-venv
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@
