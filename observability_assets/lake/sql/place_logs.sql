-- `repeat` numbers identical rows within a file, so that they all count.
SELECT *, dense_rank() OVER (PARTITION BY source, time, component, message ORDER BY line) AS repeat
FROM (
    SELECT
        landed.* EXCLUDE (component, service, node, location, dropped),
        subjects.component, subjects.service, subjects.node, subjects.location,
        coalesce(subjects.dropped, landed.dropped) AS dropped
    FROM ({landed}) AS landed
    JOIN subjects USING (origin)
)
