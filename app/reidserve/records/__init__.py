"""The records that the API answers with and the client parses. They need only pydantic."""
