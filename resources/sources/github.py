"""GitHub's `push`, `deployment` and `deployment_status` webhook payloads."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, json_documents, parsed

OUTCOMES = {"success": "deployment", "failure": "other", "error": "other"}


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


class _Repository(BaseModel):
    name: str
    pushed_at: int | str | None = None


class _Event(BaseModel):
    repository: _Repository
    commits: list[_Commit] | None = None
    deployment: _Step | None = None
    deployment_status: _Step | None = None


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".json", ".jsonl"]):
        documents = json_documents(file, options.encoding)
        yield Reading(file, "changes", chunk_of(row for each in documents for row in parsed(_Event, *each, _rows)))


def _rows(event: _Event) -> Iterator[Row]:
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
        summary = f"Deployment of {deployment.sha[:7]} to {deployment.environment}: {outcome}."
        yield {
            "time": step.created_at,
            "component": name,
            "kind": OUTCOMES.get(outcome, "deployment"),
            "summary": f"{summary} {step.description or ''}",
            "author": step.creator and step.creator.login,
            "commit": deployment.sha,
        }
