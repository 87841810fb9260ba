-- The wanted fields of each JSON line as text. The patch $others takes away every field that is not an attribute.
WITH parsed AS (
    SELECT line, text, CASE WHEN regexp_matches(text, '^\s*\{') THEN try(json_extract_string(text, $paths)) END AS cells
    FROM documents
    WHERE regexp_matches(text, '\S')
)
SELECT
    line,
    cells,
    CASE WHEN cells IS NOT NULL AND $others != '' THEN json_merge_patch(text, $others)::VARCHAR END AS flat,
    CASE WHEN cells IS NULL THEN 'not a JSON object on one line' END AS problem,
    CASE WHEN cells IS NULL THEN text END AS raw
FROM parsed
