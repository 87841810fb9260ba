-- What a span says of the other end of its call, by OpenTelemetry's old and stable conventions.
CREATE OR REPLACE TEMP MACRO peer_attributes(kind, attributes) AS CASE
    WHEN kind IN ('client', 'producer', 'consumer')
        OR kind IS NULL AND (contains(attributes, '"peer.service"') OR contains(attributes, '"db.system'))
    THEN json_transform(attributes, '{
        "peer.service": "TEXT", "service.peer.name": "TEXT",
        "server.address": "TEXT", "net.peer.name": "TEXT", "peer.hostname": "TEXT", "http.host": "TEXT",
        "url.full": "TEXT", "http.url": "TEXT",
        "network.peer.address": "TEXT", "net.sock.peer.addr": "TEXT", "net.peer.ip": "TEXT",
        "server.port": "TEXT", "net.peer.port": "TEXT",
        "db.system.name": "TEXT", "db.system": "TEXT", "db.collection.name": "TEXT", "db.sql.table": "TEXT",
        "db.query.text": "TEXT", "db.statement": "TEXT",
        "messaging.system": "TEXT", "messaging.destination.template": "TEXT",
        "messaging.destination.name": "TEXT", "messaging.destination": "TEXT", "messaging.source.name": "TEXT",
        "messaging.operation.type": "TEXT", "messaging.operation": "TEXT",
        "messaging.consumer.group.name": "TEXT", "messaging.kafka.consumer.group": "TEXT"
    }')
END;

CREATE OR REPLACE TEMP MACRO authority(url) AS nullif(split_part(split_part(split_part(url, '/', 3), '?', 1), '@', -1), '');

CREATE OR REPLACE TEMP MACRO peer_of(kind, operation, said) AS CASE
    WHEN said IS NOT NULL OR kind IN ('producer', 'consumer') THEN nullif(to_json({
        name: coalesce(said."peer.service", said."service.peer.name"),
        address: coalesce(
            said."server.address", said."net.peer.name", said."peer.hostname", said."http.host",
            authority(coalesce(said."url.full", said."http.url")),
            said."network.peer.address", said."net.sock.peer.addr", said."net.peer.ip"
        ),
        port: coalesce(said."server.port", said."net.peer.port"),
        system: coalesce(said."db.system.name", said."db.system", said."messaging.system"),
        -- The table, or the queue or topic.
        part: coalesce(
            said."db.collection.name", said."db.sql.table", said."messaging.destination.template",
            said."messaging.destination.name", said."messaging.destination", said."messaging.source.name",
            nullif(regexp_extract(
                coalesce(said."db.query.text", said."db.statement"), '(?i)\b(?:from|into|update)\s+["`]?([a-z_.]+)', 1
            ), '')
        ),
        role: CASE
            -- It lasts until there is a message.
            WHEN coalesce(said."messaging.operation.type", said."messaging.operation") IN ('receive', 'poll')
                OR operation IN ('BLPOP', 'BRPOP', 'BLMOVE', 'BRPOPLPUSH', 'BZPOPMIN', 'XREAD', 'XREADGROUP')
                THEN 'receiver'
            WHEN kind IN ('producer', 'consumer') THEN kind
        END,
        consumer_group: coalesce(said."messaging.consumer.group.name", said."messaging.kafka.consumer.group")
    })::VARCHAR, '{"name":null,"address":null,"port":null,"system":null,"part":null,"role":null,"consumer_group":null}')
END;
