SELECT json_valid(text) AS valid FROM documents
