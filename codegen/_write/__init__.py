"""From rendered text to files, with nothing of the user's lost on the way."""
