"""Turn a schema into a typed `Backend`, from which _emit writes the files."""
