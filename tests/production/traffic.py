"""Plays requests through an estate, and keeps the spans and log lines that they leave."""

from collections import namedtuple
from itertools import accumulate
from math import exp, inf
from statistics import NormalDist

from tests.production import conventions, names
from tests.production.estate import Call, Fetch, Lookup, Publish, Query
from tests.production.scenario import Failure, Site

Span = namedtuple("Span", "replica trace id parent name kind start end attributes failure events link")
Line = namedtuple("Line", "replica time level message trace span")
Message = namedtuple("Message", "time request span")

ATTEMPTS = 3
CACHE_HIT_RATE = 0.85
HUGE_TRACE_SPANS = 50_000
REQUEST_FACTS = ("customer", "plan", "user", "request", "session", "client", "country")
BACKGROUND_FAILURES = [
    Failure("ValueError", "unexpected empty field"),
    Failure("ConcurrentUpdateError", "the record was changed by another request"),
]
# Quantiles of a log-normal with a median of 1, which are much quicker to pick from than to draw.
JITTER = [exp(0.35 * NormalDist().inv_cdf((n + 0.5) / 4096)) for n in range(4096)]


class Traffic:
    def __init__(self, rng, estate, scenario, onset, end):
        self.rng, self.estate, self.scenario, self.onset, self.end = rng, estate, scenario, onset, end
        self.habits = estate.habits
        self.services = {service.name: service for service in estate.services}
        self.weights = {s.name: list(accumulate(each.weight for each in s.operations)) for s in estate.services}
        self.spans, self.lines, self.waiting = [], [], []
        # When each message was published, and when it was taken.
        self.deliveries = []
        # The facts at each place where the fault struck, and the traces that its scope left out.
        self.struck, self.spared = [], set()

    def play(self, start, stop, per_second):
        rng, customers = self.rng, self.estate.customers
        weights, time = list(accumulate(each.weight for each in customers)), start
        while (time := time + rng.expovariate(per_second)) < stop:
            (customer,), user = rng.choices(customers, cum_weights=weights), rng.randrange(150)
            request = {
                "trace": f"{rng.getrandbits(128):032x}",
                "customer": customer.name,
                "plan": customer.plan,
                "user": f"u{customers.index(customer) * 1000 + user:05}",
                "session": f"{(customers.index(customer) * 1000 + user) * 2654435761 + int(time // 900):x}",
                "request": f"req-{rng.getrandbits(48):012x}",
                "client": names.CLIENTS[user % 3],
                "country": names.COUNTRIES[user // 25],
            }
            gateway = self.estate.gateway
            self.serve(gateway, self.operation(gateway), f"{rng.randrange(10**6)}", request, None, time)
        self.consume(stop)

    def play_huge_trace(self, service, start):
        replica, trace, parent = self.replica(self.services[service], start), f"{self.rng.getrandbits(128):032x}", None
        for number in range(HUGE_TRACE_SPANS):
            span, margin = self.span_id(), number * 0.0004
            times = start + margin, start + 41 - margin
            self.spans.append(Span(replica, trace, span, parent, "walk", "internal", *times, {}, None, (), None))
            parent = span

    def span_id(self):
        return f"{self.rng.getrandbits(64):016x}"

    def seconds(self, median_ms):
        tail = self.rng.uniform(2, 8) if self.rng.random() < 0.01 else 1
        return median_ms * JITTER[self.rng.getrandbits(12)] * tail / 1000

    def operation(self, service):
        return self.rng.choices(service.operations, cum_weights=self.weights[service.name])[0]

    def replica(self, service, time):
        return self.rng.choice([each for each in service.replicas if each.since <= time < each.until])

    def suffer(self, site, target, replica, request, time, **more):
        """The delay in seconds, and the failure, that the fault adds here."""
        if time < self.onset:
            return 0, None
        for effect in self.scenario.effects:
            if effect.site is not site or effect.target not in (None, target) or time < self.onset + effect.after_s:
                continue
            facts = request | vars(replica) | more
            if any(facts.get(fact) != value for fact, value in effect.when.items()):
                self.spared.add(request["trace"])
            elif self.rng.random() < effect.share:
                if time < self.end:
                    self.struck.append(facts)
                delay_ms = effect.delay_ms * JITTER[self.rng.getrandbits(12)]
                if effect.timeout_ms and delay_ms >= effect.timeout_ms:
                    return effect.timeout_ms / 1000, effect.failure
                return delay_ms / 1000, None if effect.timeout_ms else effect.failure
        return 0, None

    def record(self, replica, request, span, parent, name, kind, start, end, attributes, failure, events=(), link=None):
        if failure:
            attributes["error.type"] = failure.exception or str(failure.code)
            if failure.exception:
                thrown = {"exception.type": failure.exception, "exception.message": failure.message}
                events = (*events, ("exception", thrown))
        attributes, trace = conventions.renamed(self.habits, attributes), request["trace"]
        self.spans.append(Span(replica, trace, span, parent, name, kind, start, end, attributes, failure, events, link))

    def log(self, replica, time, level, message, request, span):
        self.lines.append(Line(replica, time, level, message, request["trace"], span))

    def variant(self, service, time):
        new = self.scenario.new_variant
        if new and new[0] == service.name and time >= self.onset and self.rng.random() < new[2]:
            return new[1]
        return self.rng.choice(names.USUAL_VARIANTS)

    def work(self, service, operation, replica, request, span, time, variant=None):
        """Runs an operation's own code and then its steps. Returns when it ended, and its failure."""
        delay, failure = self.suffer(
            Site.WORK, service.name, replica, request, time, route=operation.route, variant=variant
        )
        time += self.seconds(operation.median_ms) + delay
        if not failure and self.rng.random() < service.error_rate:
            failure = self.rng.choice(BACKGROUND_FAILURES)
        for step in operation.steps:
            if not failure:
                time, failure = STEPS[type(step)](self, step, replica, request, span, time + 0.0001)
        if failure:
            message = f"request {request['request']} failed: {failure.exception}: {failure.message}"
            self.log(replica, time, "ERROR", message, request, span)
        return time + 0.0002, failure

    def serve(self, service, operation, item, request, parent, start):
        habits, replica, span = self.habits, self.replica(service, start), self.span_id()
        variant = self.variant(service, start) if service.flag else None
        end, failure = self.work(service, operation, replica, request, span, start, variant)
        code, path = (failure.code or 500) if failure else 200, operation.route.replace("{id}", item)
        if not parent and not failure and self.rng.random() < 0.01:
            code = 404
        if habits.grpc and parent:
            name, attributes = f"{service.name}/{operation.rpc}", conventions.rpc(service, operation, code)
        else:
            name, attributes = f"{operation.method} {operation.route}", conventions.http_server(operation, path, code)
        for fact in REQUEST_FACTS:
            if not parent or fact not in habits.entry_only:
                attributes[habits.keys[fact]] = request[fact]
        if not parent:
            attributes["client.address"] = f"198.51.100.{int(request['user'][1:]) % 251}"
            if self.rng.random() < 0.2:
                self.log(replica, end, "INFO", f"{operation.method} {path} {code}", request, span)
        events = ()
        if variant and habits.flag_events:
            evaluation = {"feature_flag.key": service.flag, "feature_flag.result.variant": variant}
            events = (("feature_flag", conventions.renamed(habits, evaluation)),)
        elif variant:
            attributes[habits.keys["flag"].format(service.flag)] = variant
        self.record(replica, request, span, parent, name, "server", start, end, attributes, failure, events)
        return end, code

    def call(self, step, replica, request, parent, start):
        service, span, item = self.services[step.service], self.span_id(), f"{self.rng.randrange(10**6)}"
        operation = self.operation(service)
        _, failure = self.suffer(Site.HANDSHAKE, service.name, replica, request, start)
        if failure:
            end, code = start + self.seconds(4), None
        else:
            end, code = self.serve(service, operation, item, request, span, start + self.seconds(0.5))
            end += self.seconds(0.5)
            failure = Failure("", f"HTTP {code}", code) if code >= 500 else None
        attributes = conventions.peer(self.habits, service.name, service.host, 8443)
        if self.habits.grpc:
            name = f"{service.name}/{operation.rpc}"
            attributes |= conventions.rpc(service, operation, code)
        else:
            name, url = operation.method, f"https://{service.host}:8443{operation.route.replace('{id}', item)}"
            attributes |= conventions.http_client(operation.method, url, code)
        self.record(replica, request, span, parent, name, "client", start, end, attributes, failure)
        return end, failure and Failure("UpstreamError", f"call to {service.host} failed: {failure.message}", 502)

    def use(self, target, name, attributes, replica, request, parent, start, cost=1, **facts):
        delay, failure = self.suffer(Site.DEPENDENCY, target.name, replica, request, start, **facts)
        end = start + delay + self.seconds(target.median_ms * (0.3 if failure else cost))
        self.record(replica, request, self.span_id(), parent, name, "client", start, end, attributes, failure)
        return end, failure

    def query(self, step, replica, request, parent, start):
        wait, failure = self.suffer(Site.POOL, step.database.name, replica, request, start)
        if failure:
            return start + wait, failure
        name, attributes = f"{step.verb} {step.table}", conventions.query(self.habits, step)
        facts = {"table": step.table, "statement": step.text}
        return self.use(step.database, name, attributes, replica, request, parent, start, step.cost, **facts)

    def lookup(self, step, replica, request, parent, start):
        command = {"db.system.name": "redis", "db.operation.name": "GET", "db.query.text": "GET ?"}
        attributes = conventions.dependency(self.habits, step.cache) | command
        end, failure = self.use(step.cache, "GET", attributes, replica, request, parent, start)
        if failure:
            self.log(replica, end, "WARN", f"cache read failed, using the database: {failure.message}", request, parent)
        if failure or self.rng.random() > CACHE_HIT_RATE:
            return self.query(step.on_miss, replica, request, parent, end)
        return end, None

    def fetch(self, step, replica, request, parent, start):
        provider = step.provider
        for attempt in range(ATTEMPTS):
            delay, failure = self.suffer(Site.DEPENDENCY, provider.name, replica, request, start)
            if not failure and self.rng.random() < 0.002:
                failure = Failure("", "HTTP 502", 502)
            end = start + delay + self.seconds(provider.median_ms * (0.4 if failure else 1))
            sent = conventions.http_client(
                "POST", f"https://{provider.host}{step.path}", failure.code if failure else 200
            )
            attributes = conventions.dependency(self.habits, provider) | sent
            if attempt and self.habits.counts_resends:
                attributes["http.request.resend_count"] = attempt
            self.record(replica, request, self.span_id(), parent, "POST", "client", start, end, attributes, failure)
            if not failure:
                return end, None
            self.log(replica, end, "WARN", f"attempt {attempt + 1} failed: {failure.message}", request, parent)
            start = end + 0.1 * 2**attempt
        return end, Failure("RetryError", f"gave up on {provider.host}: {failure.message}", 502)

    def publish(self, step, replica, request, parent, start):
        span, end = self.span_id(), start + self.seconds(step.broker.median_ms)
        verb = "send" if self.habits.stable_conventions else "publish"
        name = f"{verb} {step.topic}" if self.habits.stable_conventions else f"{step.topic} {verb}"
        attributes = conventions.messaging(self.habits, step, verb, span)
        self.record(replica, request, span, parent, name, "producer", start, end, attributes, None)
        self.waiting.append(Message(end, request, span))
        return end, None

    def consume(self, stop):
        """Each replica takes one message at a time."""
        habits, service, queue, free_at = self.habits, self.estate.consumer, self.estate.queue, {}
        name = f"process {queue.topic}" if habits.stable_conventions else f"{queue.topic} process"
        for published, request, sender in sorted(self.waiting, key=lambda message: message.time):
            replica = self.replica(service, published)
            start = max(published + self.seconds(15), free_at.get(replica, 0))
            _, stalled = self.suffer(Site.POLL, service.name, replica, request, published)
            if stalled or start > stop + 5:
                self.deliveries.append((published, inf))
                continue
            self.deliveries.append((published, start))
            span, parent, link = self.span_id(), sender, None
            if habits.span_links:
                parent, link = None, (request["trace"], sender)
                request = request | {"trace": f"{self.rng.getrandbits(128):032x}"}
            end, failure = self.work(service, service.operations[0], replica, request, span, start)
            attributes = conventions.messaging(habits, queue, "process", sender)
            attributes["messaging.consumer.group.name"] = service.name
            self.record(replica, request, span, parent, name, "consumer", start, end, attributes, failure, link=link)
            free_at[replica] = end
        self.waiting = []


STEPS = {
    Call: Traffic.call,
    Query: Traffic.query,
    Lookup: Traffic.lookup,
    Fetch: Traffic.fetch,
    Publish: Traffic.publish,
}
