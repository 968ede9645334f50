"""From a name, a path or a URL to a video: access, identity, folders and downloads."""
