"""From resolved operators to the text of a project."""
