-- The versions and flags' variants that one lake table shows. `reports` has its rows, each with its `known_us`.
WITH texts AS (
    -- JSON is parsed only after grouping, since few of these texts differ.
    SELECT
        component, service, location, known_us // 1000000 AS second, min(time) AS time, resource,
        CASE WHEN regexp_matches(attributes, $key) THEN regexp_extract_all(attributes, $pair) END AS pairs,
        CASE WHEN contains(events, 'feature_flag') THEN list_transform(
            json_extract_string(events, '$[*].attributes'), lambda each: regexp_extract_all(each, $pair)
        ) END AS event_pairs
    FROM reports
    WHERE service IS NOT NULL
    GROUP BY ALL
), minutes AS (
    SELECT
        component, service, location, (second // 60)::INTEGER AS minute, min(time) AS time,
        bit_or(1::BIGINT << (second % 60)) AS seconds, resource, pairs, event_pairs
    FROM texts
    GROUP BY ALL
), objects AS (
    SELECT
        component, service, location, minute, time, seconds,
        '{' || array_to_string(unnest(list_concat([own_pairs, pairs], event_pairs)), ',') || '}' AS object
    FROM (
        SELECT
            *,
            -- An exporter's or a collector's version is not that of the services that it reports on.
            CASE WHEN NOT $relayed OR coalesce(resource ->> '$."service.name"', service) = service
                THEN regexp_extract_all(resource, $pair) END AS own_pairs
        FROM minutes
    )
), pairs AS (
    SELECT *, unnest(json_keys(object)) AS key, unnest(json_extract_string(object, '$.*')) AS value
    FROM objects
    WHERE json_valid(object)
), named AS (
    SELECT
        *,
        CASE
            WHEN list_contains($versions, key) THEN ''
            WHEN key = list_filter($variants, lambda each: list_contains(json_keys(object), each))[1]
                THEN nullif(object ->> '$."feature_flag.key"', '')
            WHEN NOT regexp_matches(key, $reserved) THEN nullif(regexp_extract(key, $flag, 1), '')
        END AS flag
    FROM pairs
), counted AS (
    SELECT
        minute, component, service, location, flag, left(value, $max_length) AS value, min(key) AS key,
        min(time) AS first_seen, bit_count(bit_or(seconds))::INTEGER AS seconds
    FROM named
    WHERE flag IS NOT NULL AND value <> ''
    GROUP BY ALL
)
FROM counted
-- A flag that holds an id or a number may have any number of values. The first to appear are kept.
QUALIFY row_number() OVER (PARTITION BY minute, component, service, location, flag ORDER BY first_seen, value)
    <= $max_values
