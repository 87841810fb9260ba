"""Real training, of a tiny model with SmolLM2's tokenizer and random weights. It needs the extra `tuning`."""

import json
import math
import shutil

import httpx
import pytest

from resources.config.errors import InputError
from resources.config.model_settings import TuningSettings
from resources.llm.messages import Request, Sample, said
from resources.llm.server import body_of
from resources.llm.structured import one_of, schema_of
from tests.benchmarks.tuned_model import serving
from tests.commands import error_of, json_lines
from tests.model import with_settings
from tests.tuning import confirm_busy_hours, needs_extra

pytestmark = needs_extra
IDS = ["e1", "e2", "e12"]
SCHEMA = schema_of(evidence={"type": "array", "items": one_of(IDS), "minItems": 1, "maxItems": 1})
LESSONS = {"The cart is slow.": '{"evidence":["e12"]}', "Mail is down.": '{"evidence":["e2"]}'}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    import torch
    import transformers

    folder, name = tmp_path_factory.mktemp("tiny"), TuningSettings().base_model
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2, "num_key_value_heads": 1}
    config = transformers.AutoConfig.from_pretrained(name, **shape, head_dim=32, num_hidden_layers=2)
    # Large enough that the layers which are not tuned can tell tokens apart.
    config.initializer_range = 0.2
    # The padding token, whose weights would be zero, is also the one that ends a reply.
    config.pad_token_id = None
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).save_pretrained(folder)
    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(transformers.utils.cached_file(name, file), folder)
    return str(folder)


@pytest.fixture(scope="module")
def taught(tiny):
    from resources.llm import lora
    from resources.llm.local_model import LocalModel

    samples = [Sample([said("user", prompt)], reply, "evidence", IDS) for prompt, reply in LESSONS.items()]
    return LocalModel(tiny, lora.train(tiny, samples * 250, lambda loss: None))


def asking(prompt):
    return Request("answer", [said("user", prompt)], SCHEMA)


def test_a_wrong_id_costs_more_if_it_was_not_shown():
    import torch

    from resources.llm.lora import loss_of

    def loss(*chances):
        """Token 0 is right, token 1 makes another id that was shown, and token 2 one that was not."""
        return loss_of(torch.tensor([chances]).log(), [0], [[0, 1]]).item()

    assert loss(0.5, 0.5, 0) == pytest.approx(math.log(2))
    assert loss(0.5, 0, 0.5) == pytest.approx(2 * math.log(2))
    assert loss_of(torch.tensor([[0.5, 0, 0.5]]).log(), [0], [[]]).item() == pytest.approx(math.log(2))


def test_an_adapter_gives_the_replies_that_it_was_taught(tiny, taught):
    from resources.llm.local_model import LocalModel

    untaught = {prompt: LocalModel(tiny).reply(asking(prompt)).text for prompt in LESSONS}
    assert all(json.loads(each)["evidence"][0] in IDS for each in untaught.values())
    assert untaught != {prompt: taught.reply(asking(prompt)).text for prompt in LESSONS} == LESSONS


@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama.cpp is not installed")
def test_llama_cpp_gives_the_same_replies_from_the_written_file(taught, tmp_path):
    from resources.llm import gguf_file

    (models := tmp_path / "models").mkdir()
    assert gguf_file.can_write(taught)
    gguf_file.write(taught, models / "taught.gguf")
    with serving("llama-server", models, threads=1) as url:
        for prompt, reply in LESSONS.items():
            body = {**body_of(asking(prompt), "taught", 50), "response_format": None}
            given = httpx.post(f"{url}/chat/completions", json=body, timeout=60).json()
            assert given["choices"][0]["message"]["content"] == reply
            assert given["usage"]["prompt_tokens"] == len(taught.prompt_tokens(body["messages"]))


def test_a_base_model_that_is_not_there_is_named(tmp_path):
    from resources.llm.local_model import LocalModel

    with pytest.raises(InputError, match=f"the base model {tmp_path} cannot be loaded"):
        LocalModel(str(tmp_path))


@pytest.mark.parametrize("template", [None, "{{ raise_exception('System role not supported') }}"])
def test_a_base_model_that_cannot_be_given_the_rules_is_refused(tiny, tmp_path, template):
    from resources.llm.local_model import LocalModel

    settings = shutil.copytree(tiny, tmp_path / "base") / "tokenizer_config.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "chat_template": template}))
    with pytest.raises(InputError, match="has no chat template with a system message"):
        LocalModel(str(settings.parent))


def test_the_command_trains_and_tries_a_real_model(tenant, tiny):
    confirm_busy_hours(tenant, 5)
    with_settings(tenant, f'[tuning]\nbase_model = "{tiny}"\nsteps = 2')
    assert "no simulated ones" in error_of("model", "tune", "--tenant", "shop", "--simulated", "0")
    confirm_busy_hours(tenant, 6, first=5)
    (standing,) = json_lines("model", "tune", "--tenant", "shop", "--simulated", "0")
    assert standing["last_trial"]["cases"] == 10
