"""Runs the shop, the servers that it needs, and `ontoscope up`."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from string import Template

import psycopg

from tests.lab.network import HOSTS, free_address
from tests.lab.payment_provider import payment_provider
from tests.lab.programs import SHOP, SHOP_BIN, Program, find

ONTOSCOPE = str(Path(sys.executable).with_name("ontoscope"))
CONFIG = Path(__file__).with_name("config")
TENANT = "shop"
GOOD_VERSION = "2.4.0"
POOL_SIZE = 10


class Deployment:
    def __init__(self, folder, stack):
        self.folder, self.home, self._stack = folder, folder / "home", stack
        self.at = {name: free_address(host) for name, host in HOSTS.items()}
        self.at |= {name: free_address("127.0.0.1") for name in ("dagster", "ontoscope")}
        self.database_url = f"postgresql://shop@{self.at['postgres']}/postgres"
        self.programs = {}

    def start(self):
        (self.folder / "logs").mkdir(parents=True)
        self.home.mkdir(exist_ok=True)
        self._start_ontoscope()
        self._start_postgres()
        self._start_servers()
        self.payment_outage = self._stack.enter_context(payment_provider(self.at["payments"]))
        self._wait_for("postgres", "redis")
        with psycopg.connect(self.database_url) as connection:
            connection.execute((SHOP / "schema.sql").read_text())
        self._start_services()
        self._wait_for(*self.programs)

    def deploy_checkout(self, replica, version):
        self.programs[replica].stop()
        self._start_checkout(replica, version)
        self._wait_for(replica)

    def _start_ontoscope(self):
        self._configure("ontoscope.toml", self.home)
        ports = ["--port", self.at["dagster"].port, "--web-port", self.at["ontoscope"].port]
        self._run("ontoscope", [ONTOSCOPE, "up", *ports], env={**os.environ, "ONTOSCOPE_HOME": str(self.home)})

    def _start_postgres(self):
        # It refuses to run as root, and another user may not be able to enter the lab's folder.
        folder = self._stack.enter_context(tempfile.TemporaryDirectory())
        options = {"cwd": folder}
        if os.geteuid() == 0:
            Path(folder).chmod(0o777)
            options["user"] = "nobody"
        initdb = [find("initdb"), "-D", "data", "--username=shop", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
        host, port = self.at["postgres"]
        command = [find("postgres"), "-D", "data", "-h", host, "-p", port, "-k", "", "-F"]
        self._run("postgres", command, self._has_logged("postgres", "ready to accept"), signal.SIGQUIT, **options)

    def _start_servers(self):
        host, port = self.at["redis"]
        self._run("redis", [find("redis-server"), "--bind", host, "--port", port, "--save", ""])
        self._run("nginx", [find("nginx"), "-p", self.folder, "-c", self._configure("nginx.conf", self.folder)])
        flags = [f"--config.file={self._configure('prometheus.yml', self.folder)}", "--storage.tsdb.path=prometheus"]
        self._run("prometheus", [find("prometheus"), *flags, f"--web.listen-address={self.at['prometheus']}"])

    def _start_services(self):
        self._start_flask("storefront-1", "1.8.2")
        self._start_flask("catalog-1", "3.1.0")
        self._start_checkout("checkout-1", GOOD_VERSION)
        self._start_checkout("checkout-2", GOOD_VERSION)
        worker = ["celery", "-A", "mailer", "worker", "--pool=solo", "--loglevel=INFO", "--hostname=mailer-1"]
        worker += ["--without-mingle", "--without-gossip", "--without-heartbeat"]
        self._start_instrumented("mailer-1", "1.2.0", worker, self._has_logged("mailer-1", "[queues]"))
        exporter = [SHOP_BIN / "python", SHOP / "celery_exporter.py", *self.at["celery-exporter"]]
        self._run("celery-exporter", exporter, env=self._shop_settings())

    def _start_checkout(self, replica, version):
        # One team has moved to the stable attribute names, and the others have not.
        release = os.pathsep.join(map(str, [SHOP, SHOP / "releases" / version]))
        self._start_flask(replica, version, PYTHONPATH=release, OTEL_SEMCONV_STABILITY_OPT_IN="http,database")

    def _start_flask(self, replica, version, **variables):
        host, port = self.at[replica]
        command = ["flask", "--app", _service_of(replica), "run", "--host", host, "--port", port]
        self._start_instrumented(replica, version, command, **variables)

    def _start_instrumented(self, replica, version, command, ready=None, **variables):
        telemetry = {
            "OTEL_SERVICE_NAME": _service_of(replica),
            "OTEL_RESOURCE_ATTRIBUTES": f"service.version={version},service.instance.id={replica}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{self.at['ontoscope']}/t/{TENANT}",
            "OTEL_METRIC_EXPORT_INTERVAL": "15000",
            "OTEL_BLRP_SCHEDULE_DELAY": "5000",
            "OTEL_PYTHON_FLASK_EXCLUDED_URLS": "healthz,metrics",
        }
        environment = self._shop_settings() | telemetry | variables
        self._run(replica, [SHOP_BIN / "opentelemetry-instrument", *command], ready, env=environment)

    def _shop_settings(self):
        """Nothing is inherited, so a user's own proxy and OpenTelemetry settings do not apply."""
        return {
            "PATH": str(SHOP_BIN),
            "PYTHONPATH": str(SHOP),
            "PYTHONUNBUFFERED": "1",
            "DATABASE_URL": self.database_url,
            "DATABASE_POOL_SIZE": str(POOL_SIZE),
            "REDIS_URL": f"redis://{self.at['redis']}/0",
            "BROKER_URL": f"redis://{self.at['redis']}/1",
            "CATALOG_URL": f"http://{self.at['catalog-1']}",
            "CHECKOUT_URL": f"http://{self.at['checkout']}",
            "PAYMENTS_URL": f"http://{self.at['payments']}",
        }

    def _configure(self, name, folder):
        addresses = {part.replace("-", "_"): address for part, address in self.at.items()}
        (folder / name).write_text(Template((CONFIG / name).read_text()).substitute(addresses))
        return folder / name

    def _run(self, name, command, ready=None, stop_signal=signal.SIGTERM, **options):
        if name not in self.programs:
            self._stack.callback(lambda: self.programs[name].stop())
        ready, options = ready or self.at[name].accepts, {"cwd": self.folder, **options}
        self.programs[name] = Program([*map(str, command)], self._log(name), ready, stop_signal, **options)
        self.programs[name].start()

    def _wait_for(self, *names):
        for name in names:
            self.programs[name].wait_until_ready()

    def _log(self, name):
        return self.folder / "logs" / f"{name}.log"

    def _has_logged(self, name, words):
        return lambda: words in self._log(name).read_text()


def _service_of(replica):
    return replica.rpartition("-")[0]


@contextmanager
def deployed(folder):
    with ExitStack() as stack:
        deployment = Deployment(folder, stack)
        deployment.start()
        yield deployment
