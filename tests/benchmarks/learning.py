"""Scores the ranking of simulated tenants' later incidents, after confirmations that are right, wrong or absent."""

import argparse
import pickle
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from observability_assets.detection.signal import comparison_of
from observability_assets.feedback import trials
from observability_assets.feedback.confirmed import Confirmed
from observability_assets.feedback.past import PastIncident
from observability_assets.learning import statistics
from observability_assets.learning.propagation import RANKS, Propagation, Rates
from observability_assets.ranking import precedents
from observability_assets.ranking.causes import rank, separate_faults
from observability_assets.ranking.experience import Experience
from observability_assets.ranking.priors import Priors
from observability_assets.ranking.window import examine
from resources.config.clock import MINUTE, Window
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.benchmarks.production import seeds
from tests.systems.cases import land_tables
from tests.systems.recurring import draw_history
from tests.telemetry import prepare_for_ranking

CONFIRMED, LATER = 20, 20
# How far into an incident it is asked who is next.
EARLY = 2 * MINUTE


def history(seed, folder):
    """Its services, its incidents, and the later ones as they looked early on."""
    if not (path := folder / f"{seed}.pickle").exists():
        system, events, tables = draw_history(seed, CONFIRMED + LATER)
        with tempfile.TemporaryDirectory() as home, open_lake(open_home(Path(home))) as lake:
            land_tables(tenant := lake.tenant_to_fill("t"), tables)
            prepare_for_ranking(tenant)

            def seen(event, length=None):
                window, question = event.question.comparison.window, event.question
                if length:
                    question = replace(question, comparison=comparison_of(Window(window.start, window.start + length)))
                told = Confirmed(question=question, component=event.cause)
                return PastIncident.of(tenant, told, examine(tenant, question)).model_dump_json()

            early = [seen(each, EARLY * system.habits.minutes_a_sample**0.5) for each in events[CONFIRMED:]]
            path.write_bytes(pickle.dumps((list(system.services), [*map(seen, events)], early)))
    services, *parts = pickle.loads(path.read_bytes())
    return services, *([*map(PastIncident.model_validate_json, part)] for part in parts)


def told_by(rng, services):
    """Each way to confirm an incident."""
    scapegoat = rng.choice(services)

    def other(incident):
        shown = sorted({each.component.owner.name for each in incident.signals} - {incident.cause})
        return str(rng.choice(shown or services))

    return {
        "20 right": lambda each: each.cause,
        "20, a quarter wrong": lambda each: other(each) if rng.random() < 0.25 else each.cause,
        "20, half wrong": lambda each: other(each) if rng.random() < 0.5 else each.cause,
        "20, all another suspect": other,
        "20, all the entrance": lambda each: services[0],
        "20, all one service": lambda each: str(scapegoat),
    }


def learnt_from(past, at_once):
    """As the assets do it, after each confirmation or after the last."""
    priors, matched, spread = Priors(), precedents.Precedents(), Propagation()
    for known in [past] if at_once else (past[: count + 1] for count in range(len(past))):
        priors, matched = trials.priors(priors, known, ()), trials.precedents(matched, known, ())
        spread = trials.propagation(spread, known, ())
    weights, voting, spreading = (each.in_use(()) for each in (priors, matched, spread))
    return Experience(
        priors=weights.weights if weights else {},
        precedents=matched.incidents,
        voters=[each for each in matched.incidents if voting and each.key in voting.cases],
        rates=Rates(each for each in spread.spreads if spreading and each.key in spreading.cases),
        rates_rank=bool(spreading and spreading.weights[RANKS]),
    )


def first_cause(incident, experience):
    context = experience.advised(incident.outbreak, incident.context)
    return next(iter(separate_faults(rank(incident.signals, context), context)), None)


def is_right(incident, experience):
    first = first_cause(incident, experience)
    return bool(first) and first.component.owner.name == incident.cause


def advice(incident, early, experience):
    """Whether the precedent that is told of had the true cause, and whether each one said to be next was hit."""
    found = {}
    if first := first_cause(incident, experience):
        signature = precedents.signature_of(incident.signals, incident.context)
        told = precedents.told(signature, experience.precedents, first.component.owner.name)
        found["A precedent is told of"] = [bool(told)]
        found["It had the true cause"] = [each.cause == incident.cause for each in told[:1]]
    if first := first_cause(early, experience):
        name, onset = first.component.owner.name, first.evidence[0].onset
        named = {each.component for each in early.outbreak.threats(name, onset, early.window.end, experience.rates)}
        well, hit = early.sites.keys() - early.outbreak.onsets.keys() - {name}, incident.outbreak.onsets.keys()
        found["One said to be next is hit"] = [each in hit for each in named]
        found["Any that is still well is hit"] = [each in hit for each in well]
        found["One that is hit later was named"] = [each in named for each in well & hit]
    return found


def shown(estimate):
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})" if estimate else "none"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seeds, default="0-5", metavar="A-B", help="one tenant for each")
    parser.add_argument("--at-once", action="store_true", help="confirm all 20 together, and not one by one")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each tenant's incidents here, and reuse them")
    options = parser.parse_args()
    right, used, advised = defaultdict(list), defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in options.seeds:
            services, past, early = history(seed, options.keep or Path(scratch))
            arms = {"None": Experience()}
            for name, say in told_by(np.random.default_rng(seed), services).items():
                told = [each.model_copy(update={"cause": say(each)}) for each in past[:CONFIRMED]]
                arms[name] = learnt_from(told, options.at_once)
            for name, each in arms.items():
                right[name].append([is_right(incident, each) for incident in past[CONFIRMED:]])
                used[name].append([bool(each.priors), bool(each.voters), bool(each.rates), each.rates_rank])
            for pair in zip(past[CONFIRMED:], early, strict=True):
                for name, outcomes in advice(*pair, arms["20 right"]).items():
                    advised[name] += outcomes
    print("The last column counts the tenants with priors, precedents, forecasts, and ranking by spread.\n")
    print("| Confirmations | Cause first | Gain | Tenants better, worse | In use |\n|---|---|---|---|---|")
    for name, outcomes in right.items():
        gains = np.mean(outcomes, axis=1) - np.mean(right["None"], axis=1)
        cells = [shown(statistics.share(np.ravel(outcomes).tolist())), shown(statistics.mean(gains.tolist()))]
        cells += [f"{sum(gains > 0)}, {sum(gains < 0)}", ", ".join(map(str, np.sum(used[name], axis=0)))]
        print(f"| {name} | {' | '.join(cells)} |")
    for name, outcomes in advised.items():
        print(f"{name}: {shown(statistics.share(outcomes))} of {len(outcomes)}")
