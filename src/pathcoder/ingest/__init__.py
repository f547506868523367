"""From users' files to `Report`s: formats, headers, joins and rejects."""
