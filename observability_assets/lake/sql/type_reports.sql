-- Every row of a report has the incident's start as its time, so that the report stays in one hour.
SELECT
    line,
    time_us(chunk.time) AS time,
    moment(time_us(end_time)) AS end_time,
    moment(time_us(known_at)) AS known_at,
    moment(time_us(entry_time)) AS entry_time,
    report,
    revision,
    title,
    summary,
    message,
    coalesce(
        problem,
        time_problem(chunk.time, time_us(chunk.time)),
        optional_time_problem('end', chunk.end_time),
        optional_time_problem('published', chunk.known_at),
        CASE WHEN time_us(chunk.end_time) < time_us(chunk.time) THEN 'the incident ends before it starts' END
    ) AS problem
FROM chunk
