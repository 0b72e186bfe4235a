"""The commands that use a plan or a backend, beside the pipeline."""
