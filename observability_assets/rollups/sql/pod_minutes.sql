-- The workloads, Services, nodes and pods that a cluster showed. A pod's workload is at the end of its owner references.
WITH shown AS (
    SELECT *, (epoch_us(time) // 60000000)::INTEGER AS minute
    FROM objects
    WHERE seen = 'present' AND epoch_us(time) < $to_us
), owners AS (
    SELECT cluster, namespace, kind AS owner_kind, name AS owner, arg_max(shown.owner, time) AS above
    FROM shown
    WHERE kind IN ('ReplicaSet', 'ReplicationController', 'Job')
    GROUP BY ALL
)
SELECT DISTINCT
    minute,
    name AS component,
    CASE
        WHEN kind = 'Node' THEN NULL
        WHEN kind <> 'Pod' OR owner IS NULL THEN name
        WHEN owner_kind = 'Node' THEN regexp_replace(name, '-' || regexp_escape(owner) || '$', '')
        WHEN above IS NOT NULL THEN above
        WHEN owner_kind = 'ReplicaSet' AND ends_with(owner, '-' || (body ->> '$.metadata.labels."pod-template-hash"'))
            THEN regexp_replace(owner, '-[^-]*$', '')
        ELSE owner
    END AS service,
    CASE WHEN kind = 'Node' THEN name ELSE node END AS node,
    nullif(json_merge_patch('{}', {cluster: nullif(cluster, ''), namespace: nullif(namespace, '')}::JSON)::TEXT, '{}')
        AS location
FROM shown
LEFT JOIN owners USING (cluster, namespace, owner_kind, owner)
WHERE epoch_us(time) >= $from_us
    AND kind IN ('Pod', 'Deployment', 'StatefulSet', 'DaemonSet', 'CronJob', 'Service', 'Ingress', 'Node')
ORDER BY ALL
