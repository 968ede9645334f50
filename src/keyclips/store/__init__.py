"""All SQL. docs/index-format.md describes the tables and blobs."""
