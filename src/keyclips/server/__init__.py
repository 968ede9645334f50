"""MCP only: registration, descriptions, results as content blocks, and transports."""
