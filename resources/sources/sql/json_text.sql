SELECT to_json(nested)::VARCHAR AS text FROM documents
