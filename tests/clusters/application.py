"""A healthy cluster: services that call one another, a cache and a database."""

from tests.clusters import resources
from tests.clusters.cluster import DAY, HOUR, Cluster, main
from tests.clusters.jobs import add_cron_job
from tests.clusters.nodes import add_nodes
from tests.clusters.system import add_system
from tests.clusters.workloads import clone, declare, deploy, fill, revise, template_of

AGE = 88 * DAY
SUBJECTS = (
    *("accounts", "basket", "billing", "catalog", "coupons", "delivery", "inventory", "ledger", "loyalty", "media"),
    *("notifier", "orders", "pricing", "profiles", "ratings", "returns", "search", "sessions", "tax", "wishlist"),
)
MIN_WORKLOADS = 8


def healthy(seed, now, workloads=None, nodes=None, replicas=None):
    """`workloads` and `replicas` count the application's Deployments and the pods of each. Unset, they are drawn."""
    cluster = Cluster(seed, now)
    draw = cluster.draw
    if (workloads or MIN_WORKLOADS) < MIN_WORKLOADS or (nodes or 3) < 3:
        raise ValueError(f"a cluster needs at least {MIN_WORKLOADS} workloads and 3 nodes")
    add_nodes(cluster, nodes or draw.randint(4, 7))
    add_system(cluster)
    resources.add_namespace(cluster, cluster.namespace)
    resources.add_secret(cluster, "registry-login", AGE, [".dockerconfigjson"], "kubernetes.io/dockerconfigjson")
    _add_stores(cluster)
    subjects, ending = draw.sample(SUBJECTS, len(SUBJECTS)), draw.choice(["", "-api", "-svc", "service"])
    count = (workloads or draw.randint(9, 14)) - 1
    # Callees come first. Each service calls the one before it, so all but the front have a caller.
    for number in range(count):
        lap, place = divmod(number, len(subjects))
        calls = cluster.apps[-1:] + draw.sample(cluster.apps[-8:-1], min(draw.randint(0, 2), max(number - 1, 0)))
        if number < 3 or draw.random() < 0.2:
            calls.append(cluster.database)
        if number in (2, 4) or draw.random() < 0.1:
            calls.append(cluster.cache)
        _add_app(cluster, f"{subjects[place]}{ending}{f'-{lap}' if lap else ''}", calls, replicas)
    front = _add_app(cluster, draw.choice(["storefront", "gateway", "web"]), cluster.apps[-3:], replicas)
    _add_ingress(cluster, front)
    resources.add_autoscaler(cluster, front)
    add_cron_job(cluster)
    return cluster


def address_key(workload):
    return f"{workload.name.upper().replace('-', '_')}_ADDR"


def next_version(template):
    template = clone(template)
    image, _, patch = main(template)["image"].rpartition(".")
    main(template)["image"] = f"{image}.{int(patch) + 1}"
    return template


def _add_stores(cluster):
    engines = [("postgres", "postgres:16.4", 5432), ("maindb", "mysql:8.4", 3306), ("mongo", "mongo:7.0", 27017)]
    name, image, port = cluster.draw.choice(engines)
    template = template_of({cluster.label: name}, name, image, port)
    main(template)["readinessProbe"] = {"tcpSocket": {"port": port}, "periodSeconds": 10}
    main(template)["volumeMounts"] = [{"name": "data", "mountPath": "/var/lib/data"}]
    replicas = cluster.draw.choice([1, 1, 3])
    database = cluster.database = declare(
        cluster, "StatefulSet", cluster.namespace, name, template, AGE, replicas, port
    )
    claims = [resources.add_claim(cluster, f"data-{name}-{number}", AGE) for number in range(replicas)]
    wanted = {key: value for key, value in claims[0]["spec"].items() if key != "volumeName"}
    database.object["spec"] |= {
        "serviceName": name,
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": wanted}],
    }
    fill(cluster, database, AGE)
    resources.expose(cluster, database, headless=True)
    resources.add_secret(cluster, "database-login", AGE, ["username", "password"])
    name = cluster.draw.choice(["redis", "cache", "valkey"])
    template = template_of({cluster.label: name}, name, "redis:7.4", 6379)
    cluster.cache = deploy(cluster, cluster.namespace, name, template, AGE, 1, 6379)
    resources.expose(cluster, cluster.cache)


def _add_app(cluster, name, calls, replicas):
    draw, namespace = cluster.draw, cluster.namespace
    port, age = draw.choice([3000, 5000, 8000, 8080, 9090, 50051]), draw.randint(45 * DAY, 85 * DAY)
    image = f"{cluster.registry}/{name}:{draw.randint(1, 4)}.{draw.randint(0, 30)}.0"
    template = template_of({cluster.label: name}, draw.choice([name, "app", "server"]), image, port)
    spec, container = template["spec"], main(template)
    spec |= {"serviceAccountName": name, "imagePullSecrets": [{"name": "registry-login"}]}
    cluster.add("ServiceAccount", namespace, name, age)
    addresses = {address_key(each): _address(cluster, each) for each in calls}
    settings, inline = {"LOG_LEVEL": "info"}, {"PORT": str(port)}
    (settings if draw.random() < 0.35 else inline).update(addresses)
    cluster.add("ConfigMap", namespace, f"{name}-config", age, data=settings)
    container["envFrom"] = [{"configMapRef": {"name": f"{name}-config"}}]
    container["env"] = [{"name": key, "value": value} for key, value in inline.items()]
    if cluster.database in calls:
        source = {"secretKeyRef": {"name": "database-login", "key": "password"}}
        container["env"].append({"name": "DB_PASSWORD", "valueFrom": source})
    for probe, path in (("readinessProbe", "/ready"), ("livenessProbe", "/healthz")):
        check = {"httpGet": {"path": path, "port": port, "scheme": "HTTP"}}
        container[probe] = check | {"periodSeconds": 10, "timeoutSeconds": 1, "failureThreshold": 3}
    if draw.random() < 0.25:
        spec["containers"].append(main(template_of({}, "log-shipper", "fluent/fluent-bit:3.1.9")))
    replicas = replicas or draw.choice([1, 1, 2, 2, 3, 4])
    workload = declare(cluster, "Deployment", namespace, name, template, age, replicas, port)
    for later in sorted((draw.randint(3 * HOUR, 40 * DAY) for _ in range(draw.randint(0, 3))), reverse=True):
        revise(cluster, workload, next_version(workload.template), later)
    fill(cluster, workload, workload.revisions[-1].age)
    resources.expose(cluster, workload, draw.choice([80, port]))
    workload.calls = calls
    cluster.apps.append(workload)
    return workload


def _address(cluster, callee):
    domain = cluster.draw.choice(["", "", f".{cluster.namespace}", f".{cluster.namespace}.svc.cluster.local"])
    scheme = cluster.draw.choice(["", "http://"]) if callee in cluster.apps else ""
    return f"{scheme}{callee.name}{domain}:{resources.service_port(cluster, callee)['port']}"


def _add_ingress(cluster, front):
    resources.add_secret(cluster, "site-tls", AGE, ["tls.crt", "tls.key"], "kubernetes.io/tls")
    backend = {"service": {"name": front.name, "port": {"number": resources.service_port(cluster, front)["port"]}}}
    path, host = {"path": "/", "pathType": "Prefix", "backend": backend}, "www.example.com"
    spec = {
        "ingressClassName": "nginx",
        "tls": [{"hosts": [host], "secretName": "site-tls"}],
        "rules": [{"host": host, "http": {"paths": [path]}}],
    }
    status = {"loadBalancer": {"ingress": [{"ip": "203.0.113.10"}]}}
    cluster.add("Ingress", cluster.namespace, front.name, 44 * DAY, spec=spec, status=status)
