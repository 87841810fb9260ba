CREATE OR REPLACE TEMP TABLE span_texts AS
SELECT
    hash(hash(trace_id), span_id) AS id, hash(hash(trace_id), name_hash(component)) AS visit,
    component, service, operation, node, resource, attributes, events, status_message
FROM sliced_spans
WHERE hash(hash(trace_id), span_id) IN (SELECT id FROM span_sources)
