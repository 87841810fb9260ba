"""Makes examples of a tenant's confirmed incidents."""

from contextlib import suppress

from observability_assets.datasets.inputs import Inputs
from observability_assets.feedback.confirmed import confirmed
from observability_assets.tuning import example
from observability_assets.tuning.example import Example
from resources.config.errors import InputError


def build(inputs: Inputs) -> list[Example]:
    """Oldest first. An example outlives its hours, but not the confirmation that it was made from."""
    earlier, examples = {each.key: each for each in example.stored(inputs, example.CONFIRMED)}, []
    for each in confirmed(inputs):
        window = each.question.comparison.window
        made = earlier.get(example.key_for(window, each.component, each.reason))
        if inputs.hours(window):
            with suppress(InputError):
                made = example.example_of(inputs, each.question, each.component, each.reason)
        if made:
            examples.append(made)
    return examples
