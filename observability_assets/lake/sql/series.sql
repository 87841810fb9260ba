-- A series is its whole label set. Its name leaves out the labels that its replicas would not share.
CREATE OR REPLACE TEMP TABLE series AS
WITH labelled AS (
    SELECT
        origin, metric, spent,
        list_sort(map_entries(json_transform(coalesce(resource, '{}'), '"MAP(VARCHAR, VARCHAR)"'))) AS of_sender,
        list_sort(map_entries(json_transform(coalesce(attributes, '{}'), '"MAP(VARCHAR, VARCHAR)"'))) AS own
    FROM origins
    JOIN subjects USING (origin)
    WHERE NOT overflows
)
SELECT
    origin,
    CASE WHEN len(of_sender) + len(own) > 0 THEN left(md5(to_json([of_sender, own])), 16) END AS series,
    metric || coalesce('{' || nullif(array_to_string(list_transform(list_sort(list_concat(
        list_filter(of_sender, lambda label: regexp_matches(label.key, '^(k8s\.)?(container|volume)\.name$|^process\.executable\.name$')
            OR NOT regexp_matches(label.key, '^(service|telemetry|otel|host|os|process|cloud|k8s|container|deployment|faas|net|url|http|server|aws|gcp|azure|webengine|device|browser)[._]')),
        list_filter(own, lambda label: NOT list_contains(spent, regexp_replace(lower(label.key), $separator, '_', 'g'))
            AND NOT regexp_matches(label.key, '^(id|uid|image(_id|_spec)?|container_id|(pod|host)_ip|metrics_path|prometheus(_replica)?|(pod_template|controller_revision)_hash)$'))
    )), lambda label: label.key || '=' || to_json(label.value)), ','), '') || '}', '') AS metric
FROM labelled
