"""Trains a candidate, tries it against what is in use, and keeps it if it wins."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar

from observability_assets.datasets.inputs import Inputs
from observability_assets.investigation.agents.tuned import DATASET
from observability_assets.learning import versions
from observability_assets.tuning import adapters, example, extra
from observability_assets.tuning.adapters import PART, TunedModel, Zip
from observability_assets.tuning.example import Example
from observability_assets.tuning.judging import Mark, judged, mark, split
from observability_assets.tuning.samples import samples_of
from resources.config.errors import InputError
from resources.llm.messages import Reply, Request, Sample

# A command hears of each step: what is being done, and how many steps that has.
on_step: ContextVar[Callable[[str, int], None]] = ContextVar("on_step", default=lambda task, total: None)


def build(inputs: Inputs) -> TunedModel:
    settings, tuned, undone = inputs.home_settings.tuning, adapters.stored(inputs), versions.undone(inputs, DATASET)
    confirmed, simulated = (
        split(example.stored(inputs, example.CONFIRMED), tuned),
        example.stored(inputs, example.SIMULATED),
    )
    if not (samples := samples_of(confirmed.training, simulated, settings.steps)):
        raise InputError(
            "every confirmed incident is needed for the trial, and there are no simulated ones to train on"
        )
    # Training is repeatable, so the same samples would only give a version that is there already, or was undone.
    version = versions.key_of(settings.base_model, *(f"{each.messages}{each.reply}" for each in samples))
    current = adapters.in_use(inputs)
    candidate = versions.key_of(version, current.version if current else "", *(each.key for each in confirmed.held_out))
    if version not in tuned.base_models and candidate != tuned.last_candidate:
        files = _trained(settings.base_model, samples)
        rival = (current.base_model, current.files) if current else (settings.base_model, None)
        result = judged(
            _marks("Trying what is in use", confirmed.held_out, _opened(*rival)),
            _marks("Trying the candidate", confirmed.held_out, _opened(settings.base_model, files)),
        )
        # Its id names the served model and keys cached replies, so it must tell apart more than the cases do.
        tuned = tuned.after(result, (each.key for each in confirmed.training), undone, id=version)
        tuned = tuned.model_copy(update={"last_candidate": candidate})
        if not result.objection:
            base_models = {each.id: tuned.base_models.get(each.id, settings.base_model) for each in tuned.versions}
            tuned = tuned.model_copy(update={"base_models": base_models})
            inputs.write(PART + version, Zip(), files)
        action = "tuned model held back" if result.objection else "tuned model promoted"
        inputs.journal.note(
            action, DATASET, version=version, confirmed=len(confirmed.training), simulated=len(simulated)
        )
    inputs.kept |= {PART + each.id for each in tuned.versions}
    return tuned


def _marks(task: str, examples: Sequence[Example], ask: Callable[[Request], Reply]) -> list[Mark]:
    marks = []
    for each in examples:
        marks.append(mark(each, ask))
        on_step.get()(task, len(examples))
    return marks


def _trained(base_model: str, samples: Sequence[Sample]) -> bytes:
    extra.require()
    from resources.llm import lora

    return lora.train(base_model, samples, lambda loss: on_step.get()("Training", len(samples)))


def _opened(base_model: str, adapter: bytes | None) -> Callable[[Request], Reply]:
    from resources.llm.local_model import LocalModel

    return LocalModel(base_model, adapter).reply
