CREATE OR REPLACE TEMP MACRO minute_of(us) AS (us // 60000000)::INTEGER;

-- A span is known when it ends. One that lasts over an hour is counted after an hour, so that a rollup
-- never needs more than the hour before.
CREATE OR REPLACE TEMP MACRO known_us(time, duration_us) AS
    epoch_us(time) + least(coalesce(duration_us, 0), 3600000000);

CREATE OR REPLACE TEMP MACRO look_back_us() AS 600000000;

-- The spans known by `to_us`, back far enough to hold the children of those that end after `from_us`.
CREATE OR REPLACE TEMP MACRO linked_spans(from_us, to_us) AS TABLE
WITH known AS NOT MATERIALIZED (
    SELECT
        component, service, location, operation, kind, peer, duration_us, failed,
        epoch_us(time) AS start_us,
        known_us(time, duration_us) AS end_us,
        hash(trace_id) AS trace,
        hash(trace, span_id) AS id,
        -- Nobody waits for a consumer, so it is no child of the span that sent its message.
        CASE WHEN parent_id IS NOT NULL AND kind IS DISTINCT FROM 'consumer' THEN hash(trace, parent_id) END AS parent,
        CASE WHEN kind = 'consumer' THEN hash(trace, parent_id) END AS sender,
        CASE WHEN kind = 'consumer' THEN hash(hash(links ->> '$[0].trace_id'), links ->> '$[0].span_id') END AS link
    FROM spans
    WHERE end_us >= from_us - look_back_us() AND end_us < to_us
), crowds AS (
    -- One huge trace must not outvote all the others, so about 20 of an operation's spans stand for the rest.
    SELECT hash(trace, component, operation, minute_of(end_us)) AS crowd, count(*) AS repeats
    FROM known
    WHERE trace IN (SELECT trace FROM known GROUP BY trace HAVING count(*) > 1000)
    GROUP BY ALL
    HAVING repeats > 1000
)
SELECT
    known.*,
    parent IS NOT NULL AND hash(parent, component) IN (SELECT hash(id, component) FROM known) AS inner_span,
    repeats IS NULL OR id % repeats::UBIGINT < 20 AS counted
FROM known
LEFT JOIN crowds ON crowd = hash(trace, component, operation, minute_of(end_us));
