"""Span attributes, written with OpenTelemetry's stable names and renamed for estates that use the old ones."""

OLD_NAMES = {
    "http.request.method": "http.method",
    "http.response.status_code": "http.status_code",
    "http.request.resend_count": "http.resend_count",
    "url.path": "http.target",
    "url.full": "http.url",
    "url.scheme": "http.scheme",
    "server.address": "net.peer.name",
    "server.port": "net.peer.port",
    "client.address": "http.client_ip",
    "db.system.name": "db.system",
    "db.namespace": "db.name",
    "db.query.text": "db.statement",
    "db.operation.name": "db.operation",
    "db.collection.name": "db.sql.table",
    "messaging.operation.type": "messaging.operation",
    "messaging.consumer.group.name": "messaging.kafka.consumer.group",
    "feature_flag.result.variant": "feature_flag.variant",
    "db.client.connection.count": "db.client.connections.usage",
    "db.client.connection.pending_requests": "db.client.connections.pending_requests",
    "db.client.connection.state": "state",
}
GRPC_CODES = {200: 0, 500: 13, 502: 14, 503: 14, 504: 4, None: 14}


def spelled(habits, name):
    return name if habits.stable_conventions else OLD_NAMES.get(name, name)


def renamed(habits, attributes):
    if habits.stable_conventions:
        return attributes
    return {OLD_NAMES.get(key, key): value for key, value in attributes.items() if key != "error.type"}


def peer(habits, name, host, port):
    address = {"server.address": host, "server.port": port}
    return address | {"peer.service": name} if habits.peer_service else address


def dependency(habits, target):
    return peer(habits, target.name, target.host, target.port)


def query(habits, step):
    return dependency(habits, step.database) | {
        "db.system.name": step.database.system,
        "db.namespace": "app",
        "db.query.text": step.text,
        "db.operation.name": step.verb,
        "db.collection.name": step.table,
    }


def messaging(habits, queue, operation, message_id):
    return dependency(habits, queue.broker) | {
        "messaging.system": queue.broker.system,
        "messaging.destination.name": queue.topic,
        "messaging.operation.type": operation,
        "messaging.message.id": message_id,
    }


def rpc(service, operation, code):
    return {
        "rpc.system": "grpc",
        "rpc.service": service.name,
        "rpc.method": operation.rpc,
        "rpc.grpc.status_code": GRPC_CODES[code],
    }


def http_server(operation, path, code):
    return {
        "http.request.method": operation.method,
        "http.route": operation.route,
        "url.path": path,
        "url.scheme": "https",
        "http.response.status_code": code,
    }


def http_client(method, url, code):
    sent = {"http.request.method": method, "url.full": url}
    return sent | {"http.response.status_code": code} if code else sent
