-- One export request for each pod and minute.
SELECT [{
    resource: {attributes: [
        {key: 'service.name', value: {stringValue: service}},
        {key: 'k8s.pod.name', value: {stringValue: component}},
        {key: 'k8s.node.name', value: {stringValue: node}}
    ]},
    scopeSpans: [{spans: list({
        traceId: trace_id, spanId: span_id, parentSpanId: coalesce(parent_id, ''), name: operation,
        kind: if(kind = 'server', 2, 3), status: {code: if(status = 'ok', 0, 2)},
        startTimeUnixNano: time || '000', endTimeUnixNano: (time + duration_us) || '000'
    })}]
}] AS resourceSpans
FROM simulated
GROUP BY component, service, node, time // 60000000
