schema_version: 1
backend: {name: npy, devices: 2}
extends: numpy
