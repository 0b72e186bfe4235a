"""From a Backend to the text of each file, through Jinja."""
