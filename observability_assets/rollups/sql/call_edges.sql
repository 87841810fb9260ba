-- Who calls whom, and the time lost between the client's span and the server's.
WITH pairs AS (
    SELECT
        greatest(client.end_us, server.end_us) AS end_us,
        client.component AS caller, client.service AS caller_service, client.location AS caller_location,
        server.component AS callee, server.service AS callee_service, server.location AS callee_location,
        server.failed OR client.failed AS failed,
        server.duration_us,
        client.duration_us - server.duration_us AS gap_us,
        -- A span that serves a request, or has several children, is not the client's side of this one call.
        count(*) OVER (
            PARTITION BY client.id, client.component ORDER BY minute_of(greatest(client.end_us, server.end_us))
        ) = 1 AND coalesce(client.kind = 'client', client.inner_span) AS is_client_span
    FROM recent AS client
    JOIN recent AS server ON server.parent = client.id
    WHERE server.counted
)
SELECT
    minute_of(end_us) AS minute,
    caller, caller_service, caller_location, callee, callee_service, callee_location,
    count(*) AS calls,
    count_if(failed)::BIGINT AS failed,
    median(duration_us) AS duration_us,
    count(gap_us) FILTER (is_client_span) AS timed,
    median(gap_us) FILTER (is_client_span) AS gap_us
FROM pairs
WHERE caller <> callee AND end_us >= $from_us AND end_us < $to_us
GROUP BY ALL
