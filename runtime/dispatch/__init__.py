"""What a schema adds to the dispatcher: its own operators, and expressions for other keys."""
