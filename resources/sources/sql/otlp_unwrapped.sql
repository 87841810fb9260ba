-- Jaeger wraps a request in `result` and Tempo in `trace`, and a streamed reply may be saved as a list.
SELECT line, coalesce((item -> 'result')::VARCHAR, (item -> 'trace')::VARCHAR, item::VARCHAR, 'null') AS text, valid
FROM (SELECT line, unnest(items(text)) AS item, valid FROM documents)
