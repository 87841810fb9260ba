SELECT peer_of(kind, operation, said) AS peer
FROM (SELECT kind, operation::VARCHAR AS operation, peer_attributes(kind, attributes) AS said FROM calls)
