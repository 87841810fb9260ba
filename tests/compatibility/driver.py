"""A script that works one release's public surface on request, so that its imports are paid for once.

It runs with that release's source on its path, and must import nothing from beside it.
"""

import sys
import tomllib
import traceback
from contextlib import ExitStack
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

PACKAGES = ("observability_assets", "ontology", "resources", "sensors", "tests")


def history_of(instance):
    """Each run's status, and each materialization's asset, partition and run."""
    runs = {run.run_id: run.status.value for run in instance.get_runs()}
    materializations = [
        (key.to_user_string(), record.partition_key, record.run_id)
        for key in instance.all_asset_keys()
        for record in instance.fetch_materializations(key, limit=1000).records
    ]
    return {"runs": runs, "materializations": materializations}


def _settings_used(value):
    if isinstance(value, dict):
        return {name for each in value.values() for name in _settings_used(each)}
    given = getattr(value, "model_fields_set", ())
    inner = _settings_used({name: getattr(value, name) for name in given}) if given else set()
    return {f"{type(value).__name__}.{name}" for name in given} | inner


def _flags(command, words):
    yield words
    for parameter in command.params:
        # An argument's name is not typed, so it may change.
        yield from (f"{words} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _flags(inner, f"{words} {name}")


class Driver:
    def __init__(self, home_module, settings_module, closing):
        from observability_assets.interfaces.cli.main import app

        self._app, self._closing, self._client = app, closing, None
        self._open_home, self._settings = import_module(home_module).open_home, import_module(settings_module).Settings

    def command(self, *words):
        """Returns the exit code. What it prints goes to this process's own output."""
        try:
            self._app(list(words), prog_name="ontoscope")
        except SystemExit as ended:
            return ended.code
        finally:
            sys.stdout.flush()

    def request(self, method, path, **options):
        from tests.web import served

        self._client = self._client or self._closing.enter_context(served(self._open_home()))
        self._client.cookies.clear()
        options["headers"] = {"Origin": str(self._client.base_url).rstrip("/"), **options.get("headers", {})}
        response = self._client.request(method, path, **options)
        kind = response.headers.get("Content-Type", "").partition(";")[0]
        answer = {"status": response.status_code, "type": kind, "location": response.headers.get("Location")}
        return {**answer, "json": response.json() if kind == "application/json" else None}

    def routes(self):
        import uvicorn

        from tests.web import served

        with mock.patch("uvicorn.Config", wraps=uvicorn.Config) as config, served(self._open_home()):
            routes = config.call_args.args[0].routes
        return [(method, route.path_regex.pattern) for route in routes for method in route.methods - {"HEAD"}]

    def names(self):
        import typer

        from observability_assets.definitions import defs

        repository = defs.get_repository_def()
        return {
            "commands and flags": list(_flags(typer.main.get_command(self._app), "ontoscope")),
            "assets": [key.to_user_string() for key in repository.asset_graph.get_all_asset_keys()],
            "checks": [key.to_user_string() for key in repository.asset_graph.asset_check_keys],
            "jobs": [name for name in repository.job_names if not name.startswith("__")],
            "sensors": [each.name for each in repository.sensor_defs],
            "schedules": [each.name for each in repository.schedule_defs],
        }

    def settings(self, text):
        return self._settings.model_validate(tomllib.loads(text)).model_dump(mode="json", exclude_unset=True)

    def settings_left_out(self, texts):
        schema = self._settings.model_json_schema()
        sections = {schema["title"]: schema, **schema["$defs"]}
        names = {f"{section}.{name}" for section, each in sections.items() for name in each.get("properties", ())}
        return names - _settings_used({text: self._settings.model_validate(tomllib.loads(text)) for text in texts})

    def history(self):
        from resources.orchestration.instance import open_instance

        with open_instance(self._open_home()) as instance:
            return history_of(instance)

    def module_files(self):
        ours = (module for name, module in sys.modules.copy().items() if name.partition(".")[0] in PACKAGES)
        return [Path(module.__file__).resolve() for module in ours if getattr(module, "__file__", None)]


def main(descriptor, *modules):
    with Connection(int(descriptor)) as connection, ExitStack() as closing:
        driver = Driver(*modules, closing)
        while asked := connection.recv():
            name, arguments, options = asked
            try:
                connection.send((getattr(driver, name)(*arguments, **options), None))
            except Exception:  # noqa: BLE001 - the test that asked reports it
                connection.send((None, traceback.format_exc()))


if __name__ == "__main__":
    main(*sys.argv[1:])
