-- A JSON list's items, or anything else as the only item.
CREATE MACRO items(json) AS CASE json_type(json) WHEN 'ARRAY' THEN json_extract(json, '$[*]') ELSE [json::JSON] END;

-- `pairs` is a list of keys and values, as text.
CREATE MACRO value_of(pairs, name) AS list_filter(pairs, lambda pair: pair.key = name)[1].value;

CREATE MACRO as_labels(pairs) AS '{' || coalesce(array_to_string(list_transform(
    list_filter(pairs, lambda pair: pair.key IS NOT NULL AND pair.value IS NOT NULL),
    lambda pair: to_json(replace(pair.key, '.', '_')) || ':' || to_json(pair.value)
), ','), '') || '}';

-- What tells a metric's series apart, as Prometheus writes it.
CREATE MACRO in_braces(pairs) AS coalesce('{' || nullif(array_to_string(list_sort(list_transform(
    pairs, lambda pair: pair.key || '=' || to_json(pair.value)
)), ','), '') || '}', '');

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

CREATE MACRO otlp_text(value) AS coalesce(
    value.stringValue, value.intValue::VARCHAR, value.doubleValue::VARCHAR, value.boolValue::VARCHAR
);

CREATE MACRO otlp_pairs(attributes) AS list_transform(
    attributes, lambda attribute: {key: attribute.key, value: otlp_text(attribute.value)}
);

CREATE MACRO otlp_point(point) AS {
    time: otlp_time(point.timeUnixNano),
    seconds: (TRY_CAST(point.timeUnixNano AS DOUBLE) - TRY_CAST(otlp_time(point.startTimeUnixNano) AS DOUBLE)) / 1e9,
    series: in_braces(otlp_pairs(point.attributes)),
    recorded: coalesce(TRY_CAST(point.flags AS INTEGER), 0) % 2 = 0
};

CREATE MACRO otlp_totals(histogram) AS list_transform(
    histogram.dataPoints, lambda each: {point: otlp_point(each), count: each.count::VARCHAR, sum: each.sum::VARCHAR}
);

-- A point that does not say when its interval began is kept as it is.
CREATE MACRO a_second(number, point) AS coalesce(
    (TRY_CAST(number AS DOUBLE) / CASE WHEN point.seconds > 0 THEN point.seconds END)::VARCHAR, number
);
