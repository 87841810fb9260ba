"""Many OTLP export requests are stored as one batch, and each gets the answer that it would have got alone."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from observability_assets.lake import deliveries, landing, plain_spans, staging
from observability_assets.lake.deliveries import Receipt
from observability_assets.lake.staging import Draft, StagedFile
from resources.config.errors import InputError
from resources.lake.files import draft_in
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Tenant
from resources.sources import otlp, otlp_protobuf
from resources.sources.decoding import checked
from resources.sources.reading import Reading, ReadOptions

ORIGIN = "otlp-receiver"
# An InputError is the sender's fault. After any other it should try again.
Outcome = Receipt | InputError | OSError
# Bodies by their number, which is the `line` of their rows.
_Bodies = Mapping[int, bytes]


@dataclass(frozen=True)
class Exports:
    """Requests of one kind, for one tenant."""

    tenant: Tenant
    table: str
    is_json: bool

    def store(self, bodies: Sequence[bytes]) -> list[Outcome]:
        """The rows are on disk when this returns."""
        outcomes = self._isolating(dict(enumerate(bodies)))
        return [outcomes[number] for number in range(len(bodies))]

    def _isolating(self, bodies: _Bodies) -> dict[int, Outcome]:
        """A batch that fails is halved until the request at fault is alone. What gets stored twice counts once."""
        numbers = list(bodies)
        try:
            with scratch_folder(self.tenant.home) as folder:
                outcomes: dict[int, Outcome] = {**self._together(bodies, folder)}
        except OSError as error:
            return dict.fromkeys(numbers, error)
        except Exception:  # noqa: BLE001
            if len(numbers) > 1:
                halves = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
                first, second = (self._isolating({n: bodies[n] for n in half}) for half in halves)
                return first | second
            outcomes = {}
        return {number: outcomes.get(number) or self._alone(bodies[number]) for number in numbers}

    def _alone(self, body: bytes) -> Outcome:
        """As a file, which may hold several requests, and whose reader says best what is wrong with it."""
        try:
            return deliveries.deliver_body(
                self.tenant, ORIGIN, lambda path, options: otlp.read(path, options, self.table), body, self.is_json
            )
        except (InputError, OSError) as error:
            return error
        except Exception as error:
            logging.getLogger(__name__).exception("an OTLP request could not be stored")
            return OSError(type(error).__name__)

    def _together(self, bodies: _Bodies, folder: Path) -> dict[int, Receipt]:
        """Leaves out a body that is not exactly one request."""
        if self.is_json:
            texts = {"line": list(bodies), "text": [body.decode(errors="replace") for body in bodies.values()]}
            documents = checked(pl.DataFrame(texts, {"line": pl.UInt32, "text": pl.String})).filter("valid")
            bodies = {number: bodies[number] for number in documents["line"]}
            return self._staged(otlp.json_rows(documents, self.table, True), bodies, folder) if bodies else {}
        bodies = {number: body for number, body in bodies.items() if body.startswith(b"\n")}
        receipts = self._plain(bodies, folder) if bodies and self.table == "spans" else {}
        if rest := {number: body for number, body in bodies.items() if number not in receipts}:
            rows = otlp.rows(self.table, otlp_protobuf.decoded(self.table, rest), otlp_protobuf.decode)
            receipts |= self._staged(rows, rest, folder)
        return receipts

    def _plain(self, bodies: _Bodies, folder: Path) -> dict[int, Receipt]:
        rows, left_out = plain_spans.typed(otlp_protobuf.decoded("spans", bodies))
        counts = dict(rows["line"].value_counts().rows())
        # Spans are told apart by their ids, so this need only differ between batches. Hashing the bodies costs more.
        hashes = rows.select("trace_id", "span_id", "kind", "^resource$").hash_rows().to_numpy()
        source = hashlib.sha256(hashes.tobytes()).hexdigest()[:24]
        rows = rows.with_columns(line=pl.int_range(1, pl.len() + 1), source=pl.lit(source))
        hours = rows["time"].dt.truncate("1h")
        found = hours.unique()
        parts = {hour: rows if len(found) == 1 else rows.filter(hours == hour) for hour in found}
        drafts = [Draft(hour, _written(part, draft_in(folder)), len(part)) for hour, part in parts.items()]
        stored = deliveries.enqueue(self.tenant, "spans", ORIGIN, source, drafts)
        return {number: Receipt(counts.get(number, 0), 0, None, stored) for number in bodies.keys() - left_out}

    def _staged(self, rows: pl.DataFrame, bodies: _Bodies, folder: Path) -> dict[int, Receipt]:
        rows, options = rows.sort("line", maintain_order=True), ReadOptions(settings=self.tenant.settings)
        own = {number: self._file(hashlib.sha256(body).hexdigest()[:24], folder) for number, body in bodies.items()}
        content = " ".join(file.source for file in own.values())
        staging.prepare(self.tenant.db)
        staged = staging.stage(self.tenant, Reading(folder, self.table, [rows], content, ORIGIN), options, folder)
        if self.table == "logs":
            _number_by_request(staged.drafts, rows["line"], {number: file.source for number, file in own.items()})
        rejected = pl.read_parquet(staged.rejects, glob=False).group_by("line") if staged.rejects else ()
        for (number,), rejects in rejected:
            rejects.with_columns(line=pl.lit(1, pl.Int64)).write_parquet(path := draft_in(folder))
            own[number] = replace(own[number], rejected=len(rejects), rejects=[path])
            landing.keep_rejects(self.tenant, own[number])
        hours = deliveries.enqueue(self.tenant, self.table, ORIGIN, staged.source, staged.drafts)
        counts = dict(rows["line"].value_counts().rows())
        return {
            number: Receipt(counts.get(number, 0) - file.rejected, file.rejected, file.first_reject(), hours)
            for number, file in own.items()
        }

    def _file(self, content: str, folder: Path) -> StagedFile:
        return StagedFile(Reading(folder, self.table, [], content, ORIGIN), "UTC")


def _number_by_request(drafts: Sequence[Draft], requests: pl.Series, sources: Mapping[int, str]) -> None:
    """Identical log lines are told apart by their source and place in it, and a retry comes among other neighbours."""
    own = requests.to_frame("request").select(
        line=pl.int_range(1, pl.len() + 1).over("request"), source=pl.col("request").replace_strict(sources)
    )
    for draft in drafts:
        rows = pl.read_parquet(draft.path, glob=False)
        _written(rows.with_columns(own[rows["line"] - 1]), draft.path)


def _written(rows: pl.DataFrame, path: Path) -> Path:
    """For speed, not size: it is written again when it leaves the inbox."""
    rows.write_parquet(path, compression="lz4", statistics=False)
    return path
