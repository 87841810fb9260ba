WITH own AS (
    SELECT
        row, component, service, operation, outbound, target,
        hash(name_hash(component), name_hash(resource)) AS replica
    FROM span_sources JOIN span_texts USING (id, visit)
    LEFT JOIN (
        SELECT hash(name_hash(service), name_hash(operation), name_hash(peer)) AS call, target FROM span_targets
    ) USING (call)
    WHERE distance = 0
    QUALIFY row_number() OVER (PARTITION BY row ORDER BY duration_us DESC, id, component) = 1
)
SELECT
    own.*, trace, is_recent, end_us, weight, failed_first, slow,
    row IN (SELECT row FROM span_sources WHERE failed) OR failed AS saw_failure
FROM span_units JOIN own USING (row)
ORDER BY row
