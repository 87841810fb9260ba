SELECT
    key, subjects.component, subjects.service, subjects.node, subjects.location, landed.resource,
    coalesce(subjects.dropped, landed.dropped) AS dropped
FROM ({landed}) AS landed
JOIN subjects USING (origin)
