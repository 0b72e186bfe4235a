schema_version: 1
backend: {name: acme}
extends: numpy
