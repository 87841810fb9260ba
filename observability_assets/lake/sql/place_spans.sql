SELECT
    key, subjects.component, subjects.service, subjects.node, subjects.location, landed.resource,
    template AS operation,
    coalesce(CASE WHEN is_rare THEN 'operation' END, subjects.dropped, landed.dropped) AS dropped
FROM ({landed}) AS landed
JOIN subjects USING (origin)
LEFT JOIN operations
    ON operations.operation = landed.operation AND operations.service IS NOT DISTINCT FROM subjects.service
