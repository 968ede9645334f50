"""All SQL. docs/index-format.md describes the tables and blobs."""

LISTED = "(SELECT value FROM json_each(?))"  # for `IN`, with a JSON array as the value
