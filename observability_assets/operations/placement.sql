-- `origins` and `subjects` are made by `placing.find_subjects`.
SELECT
    coalesce(subjects.service, subjects.component) AS owner,
    list_concat(try(json_keys(resource)), try(json_keys(attributes))) AS labels,
    sum(count)::BIGINT AS rows
FROM origins
JOIN subjects USING (origin)
GROUP BY ALL
