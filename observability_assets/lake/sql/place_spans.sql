SELECT
    landed.* EXCLUDE (component, service, node, location, operation, peer, said, dropped),
    subjects.component, subjects.service, subjects.node, subjects.location,
    template AS operation,
    peer_of(kind, landed.operation, said) AS peer,
    coalesce(CASE WHEN is_rare THEN 'operation' END, subjects.dropped, landed.dropped) AS dropped
FROM (SELECT *, peer_attributes(kind, attributes) AS said FROM ({landed})) AS landed
JOIN subjects USING (origin)
LEFT JOIN operations
    ON operations.operation = landed.operation AND operations.service IS NOT DISTINCT FROM subjects.service
