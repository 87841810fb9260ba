-- The wanted fields of each JSON line as text, whatever the case and spacing of its keys.
WITH parsed AS (
    SELECT line, text, try(json_transform(text, '"MAP(VARCHAR, VARCHAR)"')) AS fields
    FROM documents
    WHERE regexp_matches(text, '\S')
), keyed AS (
    SELECT *, list_transform(map_keys(fields), lambda key: replace(lower(trim(key)), ' ', '_')) AS keys
    FROM parsed
)
SELECT
    line,
    keys,
    list_transform($names, lambda name: map_values(fields)[list_position(keys, name)]) AS cells,
    CASE WHEN fields IS NULL THEN 'not a JSON object on one line' END AS problem,
    CASE WHEN fields IS NULL THEN text END AS raw
FROM keyed
