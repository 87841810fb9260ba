"""Puts every case to every arm, and marks the replies."""

import hashlib
import inspect
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from types import ModuleType

from observability_assets.detection import detectors, sweep, thresholds, weights
from observability_assets.exam import openrca_score, repeatability
from observability_assets.exam.arms import ARMS, OURS, ExamCase, Reply
from observability_assets.exam.case import CASES, Case, cases_of
from observability_assets.exam.model_arms import WITH_MODEL, Attempt, Candidate, use_of
from observability_assets.exam.placebo import placebo_test
from observability_assets.exam.result import DATASET, ArmResult, CaseResult, Result
from observability_assets.feedback import learning
from observability_assets.identity.pods import POD_NAMING
from observability_assets.incidents.episodes import episodes, signals_of
from observability_assets.incidents.recurrence import without_recurring
from observability_assets.investigation.agents.tuned import tuned_model_of
from observability_assets.learning import statistics
from observability_assets.ranking import thresholds as ranking_thresholds
from observability_assets.ranking.window import EXAMINE_SETTINGS, examine
from resources.config.clock import HOUR, Window
from resources.config.errors import InputError
from resources.config.model_settings import Role
from resources.lake.partition import EXAMS
from resources.lake.reader import Reader
from resources.llm.gateway import Gateway

SETTINGS = (*EXAMINE_SETTINGS, *POD_NAMING, "switched_off")
ROLES: tuple[Role, ...] = ("answer", "specialist", "reconciler")


@dataclass(frozen=True)
class Marked:
    case: Case
    # Each service or node at fault, with its reason.
    causes: dict[str, str | None]
    reply: Reply

    @property
    def place(self) -> int | None:
        return statistics.place_of(self.causes, self.reply.scores)


def run_exam(reader: Reader, gateway: Gateway | None = None, agents: bool = False) -> Result:
    """With `agents`, the model is also examined without our ranking, in every arrangement of agents."""
    cases = cases_of(reader)
    if not cases:
        raise InputError(f"{reader.name} has no exam; set one with `ontoscope exam --cases`")
    marked: dict[str, list[Marked]] = defaultdict(list)
    attempts: dict[str, list[Attempt]] = defaultdict(list)
    agreements = []
    for case, key, exam_case in _exam_cases(reader, cases):
        for name, arm in ARMS.items():
            marked[name].append(Marked(case, key, arm(exam_case)))
        if not gateway:
            continue
        with reader.journal.span("exam case", {"ontoscope.case": case.name}):
            candidate = Candidate(reader, gateway, case.question, exam_case)
            for name, attempt in [(WITH_MODEL, candidate.with_ours()), *(candidate.alone() if agents else ())]:
                marked[name].append(Marked(case, key, attempt.reply))
                attempts[name].append(attempt)
            agreements += [repeatability.sample(gateway, candidate.view)] if agents else []
    firsts = {name: [each.place == 1 for each in replies if each.causes] for name, replies in marked.items()}
    signals = without_recurring(reader, signals_of(reader, reader.hours(), [sweep.DATASET]), reader.hours())
    incidents = [Window(each.start, each.end) for each in episodes(signals)]
    faulty = [case.question.comparison.window for case in cases if case.faults]
    return Result(
        fingerprint=_fingerprint(reader, cases),
        arms={name: _summary(replies, cases) for name, replies in marked.items()},
        comparisons=statistics.compare(firsts.pop(OURS), firsts) if faulty else [],
        detection_recall=statistics.share([any(map(window.overlaps, incidents)) for window in faulty]),
        time_in_incidents=sum((each.length for each in incidents), timedelta()) / (max(len(reader.hours()), 1) * HOUR),
        placebo=placebo_test(
            reader, [(each.case.question.comparison.window, each.causes) for each in marked[OURS] if each.causes]
        ),
        cases=[_case_result({name: replies[n] for name, replies in marked.items()}) for n in range(len(cases))],
        model_labelled=sum(case.labelled_by.startswith("model") for case in cases),
        models=_models(reader, gateway) if gateway else {},
        model_use={name: use_of(each) for name, each in attempts.items()},
        repeatability=repeatability.summary([*filter(None, agreements)]),
    )


def _models(reader: Reader, gateway: Gateway) -> dict[str, str]:
    tuned = tuned_model_of(reader)
    return {role: tuned if tuned and role == "answer" else gateway.model_for(role) for role in ROLES}


def last_result(reader: Reader) -> Result:
    path = reader.file(DATASET, EXAMS)
    assert path
    return Result.model_validate_json(path.read_bytes())


def _exam_cases(reader: Reader, cases: Sequence[Case]) -> Iterator[tuple[Case, dict[str, str | None], ExamCase]]:
    # Each case is examined twice, so that only one case's telemetry is in memory at a time.
    lessons, keys = [], []
    for case in cases:
        found = examine(reader, case.question)
        keys.append({found.owner_of(fault.component): fault.reason for fault in case.faults if fault.component})
        lessons.append(learning.Lesson(found.signals, found.context, frozenset(keys[-1])))
    answers = Counter(name for key in keys for name in key)
    for case, key, lifts in zip(cases, keys, learning.held_out(lessons, learning.learn_if_better), strict=True):
        yield case, key, ExamCase(case.question.comparison, examine(reader, case.question), answers, lifts)


def _summary(replies: Sequence[Marked], cases: Sequence[Case]) -> ArmResult:
    faulty = [each for each in replies if each.causes]
    places = [each.place or float("inf") for each in faulty]
    reasons = [
        (each.reply.suspects[0].reason, each.causes[each.reply.suspects[0].component.owner.name])
        for each in faulty
        if each.place == 1 and each.reply.suspects
    ]
    labels = {fault.label for case in cases for fault in case.faults if fault.label}
    points = [
        openrca_score.score([openrca_score.answer_of(s, labels) for s in each.reply.suspects[: len(asked)]], asked)
        for each in replies
        if (asked := each.case.asked) and any(other.reply.suspects for other in replies)
    ]
    chances = [(each.reply.probability, each.place == 1) for each in replies]
    return ArmResult(
        ac_at_1=statistics.share([place <= 1 for place in places]),
        ac_at_3=statistics.share([place <= 3 for place in places]),
        avg_at_5=statistics.mean([max(6 - place, 0) / 5 for place in places]),
        reason_accuracy=statistics.share([ours == theirs for ours, theirs in reasons if theirs]),
        brier=statistics.mean([(chance - right) ** 2 for chance, right in chances if chance is not None]),
        abstentions=statistics.share([not each.reply.scores for each in faulty]),
        false_alarms=statistics.share([bool(each.reply.scores) for each in replies if not each.causes]),
        openrca_strict=statistics.share([earned == 1 for earned in points]),
        openrca_partial=statistics.mean(points),
    )


def _case_result(by_arm: dict[str, Marked]) -> CaseResult:
    ours = by_arm[OURS]
    first = next(iter(ours.reply.suspects), None)
    return CaseResult(
        case=ours.case.name,
        causes=list(ours.causes),
        places={name: each.place for name, each in by_arm.items()},
        our_answer=first.component.owner.name if first else None,
        our_reason=first.reason if first else None,
    )


def _fingerprint(reader: Reader, cases: list[Case]) -> str:
    detector_files = [module for _, module in inspect.getmembers(detectors, inspect.ismodule)]
    modules = (thresholds, weights, ranking_thresholds, *detector_files)
    numbers = [{module.__name__: _constants(module) for module in modules}, detectors.weights_by_kind()]
    settings = {name: getattr(reader.settings, name) for name in SETTINGS}
    parts = [CASES.dump_python(cases, mode="json"), learning.folds(len(cases)), settings, numbers]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def _constants(module: ModuleType) -> dict[str, object]:
    # Only plain values: the text of a `Detector` or a namespace holds a memory address, which differs between runs.
    plain = (int, float, str, timedelta, tuple, list, dict)
    return {name: value for name, value in vars(module).items() if name.isupper() and isinstance(value, plain)}
