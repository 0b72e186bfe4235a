"""The commands, each a function that typer turns into a command line."""
