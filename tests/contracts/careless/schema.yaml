# The built-in kernels, each inside a wrapper that can spoil its results.
schema_version: 1
backend: {name: careless}
extends: numpy
fallback: allow
templates: overlay
