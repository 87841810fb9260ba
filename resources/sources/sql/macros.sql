-- A JSON list's items, or anything else as the only item.
CREATE MACRO items(json) AS CASE WHEN regexp_matches(json, '^\s*\[') THEN json_extract(json, '$[*]') ELSE [json::JSON] END;

-- A list that is missing, or is no list, gives one null item, and so one rejected row.
CREATE MACRO required(list) AS coalesce(list, [NULL]);

-- `pairs` is a list of keys and values.
CREATE MACRO value_of(pairs, name) AS list_filter(pairs, lambda pair: pair.key = name)[1].value;

-- Here each value is JSON already.
CREATE MACRO as_object(pairs) AS '{' || nullif(array_to_string(list_transform(
    pairs, lambda pair: to_json(pair.key) || ':' || pair.value
), ','), '') || '}';

CREATE MACRO as_list(list) AS CASE WHEN len(list) > 0 THEN to_json(list)::VARCHAR END;

CREATE MACRO iso_time(microseconds) AS try(strftime(make_timestamp(microseconds::BIGINT), '%Y-%m-%dT%H:%M:%S.%fZ'));

CREATE MACRO span_event(microseconds, title, object) AS {
    time: iso_time(microseconds), name: title, attributes: coalesce(object, '{}')::JSON
};

-- Some tools drop an id's leading zeros, and all zeros is no id.
CREATE MACRO padded(id, digits) AS CASE WHEN ltrim(id, '0') <> '' THEN
    CASE WHEN length(id) < digits THEN lpad(lower(id), digits, '0') ELSE lower(id) END
END;

-- OTLP's ids are bytes in protobuf and hexadecimal in JSON, or base64 where a generic encoder wrote the JSON.
CREATE MACRO otlp_id(id, digits) AS padded(CASE
    WHEN typeof(id) = 'BLOB' THEN hex(id)
    WHEN ends_with(id::VARCHAR, '=') THEN try(hex(from_base64(id::VARCHAR)))
    ELSE id::VARCHAR
END, digits);

CREATE MACRO otlp_time(nanoseconds) AS nullif(nanoseconds::VARCHAR, '0');

CREATE MACRO finite(number) AS CASE WHEN isfinite(TRY_CAST(number AS DOUBLE)) THEN TRY_CAST(number AS DOUBLE) END;

-- A bucket's count is its own, not a running total. An open end is null.
CREATE MACRO bucket(low, high, size) AS {lower: finite(low), upper: finite(high), count: TRY_CAST(size AS UBIGINT)};

CREATE MACRO exponential_bound(point, side, position) AS TRY_CAST(printf('%.9g', pow(
    2, (coalesce(finite(side."offset"), 0) + position) * pow(2, -coalesce(finite(point.scale), 0))
)) AS DOUBLE);

CREATE MACRO otlp_point(point) AS {
    time: otlp_time(point.timeUnixNano),
    seconds: (TRY_CAST(point.timeUnixNano AS DOUBLE) - TRY_CAST(otlp_time(point.startTimeUnixNano) AS DOUBLE)) / 1e9,
    attributes: point.attributes,
    recorded: coalesce(TRY_CAST(point.flags AS INTEGER), 0) % 2 = 0
};

-- A point that does not say when its interval began is kept as it is.
CREATE MACRO a_second(number, point) AS coalesce(
    (TRY_CAST(number AS DOUBLE) / CASE WHEN point.seconds > 0 THEN point.seconds END)::VARCHAR, number
);

-- The keys and values of a JSON object.
CREATE MACRO pairs_in(object) AS list_transform(
    list_zip(json_keys(object), json_extract(object, '$.*')), lambda pair: {key: pair[1], value: pair[2]::VARCHAR}
);

-- Loki's names for what has a column of its own, whatever their case and separators.
CREATE MACRO loki_column(pair) AS regexp_extract(
    regexp_replace(lower(pair.key), '[._]', '', 'g'), '^(level|lvl|loglevel|severity|severitytext|detectedlevel|traceid|spanid)$'
);

CREATE MACRO loki_columns(pairs) AS list_transform(
    list_filter(pairs, lambda pair: loki_column(pair) <> '' AND pair.value NOT IN ('""', '"unknown"')),
    lambda pair: {key: loki_column(pair), value: pair.value ->> '$'}
);

CREATE MACRO jaeger_resource(process) AS json_merge_patch(
    coalesce(as_object(json_transform(json_extract(process, 'tags'), '[{"key": "VARCHAR", "value": "JSON"}]')), '{}'),
    CASE WHEN (process ->> 'serviceName') <> '' THEN json_object('service.name', process ->> 'serviceName') ELSE '{}' END
)::VARCHAR;
