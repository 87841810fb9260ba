SELECT
    line,
    time_us(chunk.time) AS time,
    coalesce(channel, '') AS channel,
    thread,
    author,
    coalesce(replace(message, chr(13) || chr(10), chr(10)), '') AS message,
    coalesce(problem, time_problem(chunk.time, time_us(chunk.time))) AS problem
FROM chunk
