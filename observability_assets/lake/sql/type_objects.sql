SELECT
    line,
    time_us(chunk.time) AS time,
    moment(least(coalesce(time_us(changed_at), time_us(chunk.time)), time_us(chunk.time))) AS changed_at,
    coalesce(cluster, '') AS cluster,
    seen,
    coalesce(kind, '') AS kind,
    coalesce(namespace, '') AS namespace,
    coalesce(name, '') AS name,
    owner_kind, owner, node, body,
    coalesce(problem, time_problem(chunk.time, time_us(chunk.time))) AS problem
FROM chunk
