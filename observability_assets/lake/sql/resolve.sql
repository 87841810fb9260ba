-- Every landed row with its service, and the position of its segment in landing order.
SELECT
    landed.* EXCLUDE (service),
    CASE WHEN component IS DISTINCT FROM node THEN coalesce(landed.service, services.service) END AS service,
    file_index::INTEGER AS segment
FROM read_parquet($segments, hive_partitioning = false) AS landed
JOIN services USING (component)
