SELECT line, json_transform(text, $shape) AS request FROM documents
