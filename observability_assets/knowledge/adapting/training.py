"""Fits the adapter to a tenant's pairs, and tries it on pairs that it has not seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextvars import ContextVar
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from itertools import islice
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
import scipy

from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.knowledge import index
from observability_assets.knowledge.adapting import adapter, pairs
from observability_assets.knowledge.adapting.adapter import BAR, FEATURES, SHARPNESS, Adapter, Tuned, categories_of
from observability_assets.knowledge.adapting.examples import SCHEMA, Example, Numbers
from observability_assets.knowledge.adapting.pairs import MIN_PAIRS, Links, Pair, plain
from observability_assets.knowledge.query import Query
from observability_assets.knowledge.ranking import MIN_MEANING, PAGE, candidates
from observability_assets.knowledge.search import Memory, open_memory
from observability_assets.learning import versions
from observability_assets.learning.trial import MIN_CASES, Trial, trial
from observability_assets.learning.versions import Learnt, key_of

MEASURE = "the mean reciprocal rank of the right document"
# The latest are used. A search's first use of them takes time that grows with the cube of their number.
MAX_PAIRS, MAX_JUDGES = 1000, 300
FOLDS, DEPTH = 10, 10
# How strongly the weights are held to those of an untuned search.
REGULARISATION = 0.05
# The share of right documents that may be too dissimilar to be shown, and the lowest that the bar may go for them.
MISSED, LOWEST_BAR = 0.05, 0.2
# Pairs that leave the mean reciprocal rank below this are more likely wrong than hard.
MIN_BELIEVABLE = 0.2
# A command that builds it in its own process hears of each search, and how many there are.
on_searched: ContextVar[Callable[[int], None]] = ContextVar("on_searched", default=lambda total: None)
Item = TypeVar("Item")


class Row(NamedTuple):
    """A pair's candidates, which of them is right, and how similar that one is to the query."""

    features: Numbers
    right: int
    meaning: float


def build(inputs: Inputs) -> Tuned | None:
    if not (built := index.current(inputs)):
        return None
    old, undone = versions.stored(inputs, adapter.DATASET, Tuned) or Tuned(), versions.undone(inputs, adapter.DATASET)
    known, earlier = _resolved(inputs, built), adapter.stored_examples(inputs)
    with open_memory(inputs, tuned=False) as memory:
        if old.embedder != memory.embedder_identity:
            # What was fitted to one model's vectors says nothing of another's.
            old, earlier = Tuned(embedder=memory.embedder_identity), []
        # A version keeps its pairs when they are replaced, but not those of a verdict that was undone.
        taught = {key for version in old.versions for key in version.cases}
        kept = {each.key: each for each in earlier if each.key in taught and (each.key in known or not each.known_at)}
        # Once some of an undone version's pairs are withdrawn, the rest may be tried again.
        binding = Learnt(versions=[v for v in old.versions if v.id not in undone or known.keys() >= set(v.cases)])
        judges = {key for key in list(known)[-MAX_JUDGES:] if binding.unseen(key, undone)}
        # A trial takes many searches, so it waits for something that could change its result.
        news = len(judges - set(old.tried)) if known.keys() >= set(old.tried) else len(judges)
        if len(known) < MIN_PAIRS or news < MIN_CASES:
            why = f"a trial takes {MIN_PAIRS} pairs, {MIN_CASES} of them new, and there are {len(known)}, {news} new"
            new = old.model_copy(update={"last_trial": trial(MEASURE, [], [], why)}) if news else old
        else:
            latest = list(known.values())[-MAX_PAIRS:]
            searched = partial(on_searched.get(), 2 * len(latest) + len(judges))
            examples = [_example(inputs, built, memory, each) for each in _reporting(latest, searched)]
            kept |= {each.key: each for each in examples}
            current = adapter.of_version(old.in_use(undone), kept.values())
            tried, weights = _tried(memory, examples, judges, current, searched)
            new = old.after(tried, (each.key for each in examples), undone, weights)
            new = new.model_copy(update={"tried": list(known)})
            inputs.journal.note(f"retrieval {'held back' if tried.objection else 'promoted'}", adapter.DATASET)
    inputs.write(adapter.EXAMPLES, Parquet(SCHEMA), [pl.DataFrame([*map(asdict, kept.values())], SCHEMA)])
    return new.model_copy(update={"pairs": len(known)})


def _resolved(inputs: Inputs, built: index.Index) -> dict[str, Pair]:
    """By key, those that lead to a document."""
    given = [*pairs.stored(inputs, pairs.GIVEN), *pairs.stored(inputs, pairs.OF_INCIDENTS)]
    links = Links(index.source_ids(inputs, built))
    found = (each.model_copy(update={"link": name}) for each in given if (name := links.resolve(each.link)))
    return {each.key: each for each in found}


def _tried(
    memory: Memory, examples: Sequence[Example], judges: Set[str], current: Adapter | None, searched: Callable[[], None]
) -> tuple[Trial, dict[str, float]]:
    """The trial, and the weights that all the examples give."""
    teachers, before, after = _Teachers(examples), list[float](), list[float]()
    rows = {each.key: _row(memory, each, teachers.of(each)[0]) for each in _reporting(examples, searched)}
    for each in _reporting([each for each in examples if each.key in judges], searched):
        unweighted, keys = teachers.of(each)
        before.append(_reciprocal_rank(memory, each, current))
        after.append(_reciprocal_rank(memory, each, unweighted.with_weights(teachers.weights(keys, rows))))
    doubt = "even tuned, it seldom finds the pairs' documents; check them" if fmean(after) < MIN_BELIEVABLE else ""
    return trial(MEASURE, before, after, doubt), teachers.weights(tuple(rows), rows)


def _reporting(items: Iterable[Item], done: Callable[[], None]) -> Iterator[Item]:
    for each in items:
        yield each
        done()


class _Teachers:
    """What may teach the candidate that a pair judges: the other folds, but for incidents after its own."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        # An alert's warning and its critical form would give each other away.
        self._folds = {each.key: int(key_of(each.rule or plain(each.query)), 16) % FOLDS for each in examples}
        self._adapters: dict[int, Adapter] = {}
        self._weights: dict[tuple[str, ...], dict[str, float]] = {}

    def of(self, judge: Example) -> tuple[Adapter, tuple[str, ...]]:
        fold, as_of = self._folds[judge.key], _query(judge).as_of
        others = [each for each in self._examples if self._folds[each.key] != fold]
        earlier = (each.key for each in others if not (as_of and each.known_at and each.known_at > as_of))
        return self._adapters.setdefault(fold, Adapter(others, {})), tuple(earlier)

    def weights(self, keys: tuple[str, ...], rows: dict[str, Row | None]) -> dict[str, float]:
        if keys not in self._weights:
            self._weights[keys] = _fitted([row for key in keys if (row := rows.get(key))])
        return self._weights[keys]


def _fitted(rows: Sequence[Row]) -> dict[str, float]:
    """The weights under which a softmax over each pair's candidates gives the right one the most."""
    untuned = np.array([SHARPNESS * (name == "untuned") for name in FEATURES])

    def loss(weights: Numbers) -> tuple[float, Numbers]:
        total, slope = REGULARISATION * np.sum((weights - untuned) ** 2), 2 * REGULARISATION * (weights - untuned)
        for features, right, _ in rows:
            shares = _softmax(features @ weights)
            total, slope = total - np.log(shares[right] + 1e-12), slope + shares @ features - features[right]
        return float(total), slope

    # The untuned score holds what pairs cannot teach, such as the bonus for naming the service.
    bounds = [(each / 4, None) for each in untuned.tolist()]
    best = scipy.optimize.minimize(loss, untuned, jac=True, method="L-BFGS-B", bounds=bounds).x
    bar = np.clip(np.quantile([each.meaning for each in rows] or [1], MISSED), LOWEST_BAR, MIN_MEANING)
    return {name: round(float(weight), 3) for name, weight in zip((*FEATURES, BAR), (*best, bar), strict=True)}


def _example(inputs: Inputs, built: index.Index, memory: Memory, pair: Pair) -> Example:
    search, docs = memory.prepared(_query(pair)), memory.docs_named([pair.link])
    hits = list(islice(candidates(search), DEPTH))
    postings = pl.scan_parquet(built.path(inputs, "postings"), glob=False)
    shared = postings.filter(pl.col("term").is_in(search.terms), pl.col("doc").is_in(docs), pl.col("unit") < 0)
    target = np.zeros(0)
    if memory.embedder_identity:
        vectors = pl.scan_parquet(built.path(inputs, "vectors"), glob=False)
        target = vectors.filter(pl.col("doc").is_in(docs)).collect()["vector"].to_numpy().sum(axis=0)
    return Example(
        key=pair.key,
        query=pair.query,
        source_id=pair.link,
        rule=pair.rule,
        known_at=pair.known_at,
        categories=[pair.reason]
        if pair.reason
        else categories_of(index.documents_named(inputs, pair.link)[0], search.glossary),
        terms=search.terms,
        shared_terms=sorted(set(shared.collect()["term"])),
        hits=[each.document.source_id for each in hits],
        hit_shares=_softmax(SHARPNESS * np.array([each.score for each in hits])).tolist() if hits else [],
        vector=search.vector or np.zeros_like(target).tolist(),
        target=(target / (np.linalg.norm(target) or 1)).tolist(),
    )


def _row(memory: Memory, example: Example, unweighted: Adapter) -> Row | None:
    """None if the right document is no candidate, since no weights could then find it."""
    search = memory.prepared(_query(example))
    suggested = memory.docs_named(unweighted.suggested(search))
    best = list(islice(candidates(search, suggested), PAGE + len(suggested)))
    right = next((n for n, each in enumerate(best) if each.document.source_id == example.source_id), None)
    return None if right is None else Row(unweighted.features(search, best), right, best[right].meaning)


def _reciprocal_rank(memory: Memory, example: Example, tuned: Adapter | None) -> float:
    """By a whole search, as a user would get it."""
    hits = memory.tuned_by(tuned).search(_query(example)).hits
    return next((1 / place for place, hit in enumerate(hits, 1) if hit.source_id == example.source_id), 0)


def _query(pair: Pair | Example) -> Query:
    """An incident's is asked just before its fix, and its own write-up, were known."""
    return Query(pair.query, as_of=pair.known_at and pair.known_at - timedelta(seconds=1), top=DEPTH)


def _softmax(scores: Numbers) -> Numbers:
    powers = np.exp(scores - scores.max())
    return np.asarray(powers / powers.sum())
