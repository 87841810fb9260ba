SELECT
    landed.* EXCLUDE (component, service, node, location),
    subjects.component, subjects.service, subjects.node, subjects.location
FROM ({landed}) AS landed
JOIN subjects USING (origin)
