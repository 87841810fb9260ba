SELECT unnest(json_extract(text, '$[*]'))::VARCHAR AS text FROM documents WHERE json_valid(text)
