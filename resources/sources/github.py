"""GitHub's `push`, `deployment` and `deployment_status` webhook payloads."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, json_documents, parsed

OUTCOMES = {"success": "deployment", "failure": "other", "error": "other"}
# The kind of a deployment to an environment that will be thrown away.
PREVIEW = "preview"
PRODUCTION_MARK = " (production)"
_SUMMARY = re.compile(r"Deployment of \w* to (.+?): (started|success|failure|error)\.")


class _Person(BaseModel):
    login: str | None = None
    username: str | None = None
    name: str | None = None


class _Commit(BaseModel):
    id: str
    message: str
    timestamp: str
    author: _Person = _Person()
    added: list[str] = []
    removed: list[str] = []
    modified: list[str] = []


class _Step(BaseModel):
    created_at: str
    environment: str = ""
    description: str | None = None
    creator: _Person | None = None
    sha: str = ""
    state: str = ""
    transient_environment: bool | None = None
    # False says nothing, because it is the default for every name but "production".
    production_environment: bool | None = None


class _Repository(BaseModel):
    name: str
    pushed_at: int | str | None = None


class _Event(BaseModel):
    repository: _Repository
    commits: list[_Commit] | None = None
    deployment: _Step | None = None
    deployment_status: _Step | None = None


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    rows_of = partial(_rows, own_environment=options.settings.environment)
    for file in files_under(path, [".json", ".jsonl"]):
        documents = json_documents(file, options.encoding)
        yield Reading(file, "changes", chunk_of(row for each in documents for row in parsed(_Event, *each, rows_of)))


def environment_in(summary: str) -> str:
    """Where a deployment that was read here went, unless that is known to be production."""
    found = _SUMMARY.match(summary)
    if not found or found[1].lower().startswith("prod") or found[1].endswith(PRODUCTION_MARK):
        return ""
    return found[1]


def is_failure(summary: str) -> bool:
    """Whether it is the notice, as read here, that a deployment failed."""
    found = _SUMMARY.match(summary)
    return bool(found and found[2] in ("failure", "error"))


def _rows(event: _Event, own_environment: str) -> Iterator[Row]:
    name, deployment, status = event.repository.name, event.deployment, event.deployment_status
    if event.commits is None and not deployment:
        yield {"problem": "not a push, deployment or deployment_status event"}
    for commit in event.commits or []:
        yield {
            "time": commit.timestamp,
            "known_at": event.repository.pushed_at,
            "component": name,
            "kind": "commit",
            "summary": commit.message.split("\n")[0],
            "author": commit.author.username or commit.author.name,
            "commit": commit.id,
            "files": " ".join([*commit.added, *commit.modified, *commit.removed]),
        }
    if deployment and (not status or status.state in OUTCOMES):
        step, outcome = status or deployment, status.state if status else "started"
        environment = step.environment or deployment.environment
        is_lasting = deployment.production_environment or environment.lower() == own_environment.lower()
        if deployment.production_environment and not environment.lower().startswith("prod"):
            environment += PRODUCTION_MARK
        summary = f"Deployment of {deployment.sha[:7]} to {environment}: {outcome}."
        yield {
            "time": step.created_at,
            "component": name,
            "kind": PREVIEW
            if deployment.transient_environment and not is_lasting
            else OUTCOMES.get(outcome, "deployment"),
            "summary": f"{summary} {step.description or ''}",
            "author": step.creator and step.creator.login,
            "commit": deployment.sha,
        }
