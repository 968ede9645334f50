"""All decoding and drawing."""
