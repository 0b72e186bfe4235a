# A device on generated C kernels, with the driver that `backendgen init --language c` writes.
schema_version: 1
backend: {name: cdev, devices: 2}
extends: [numpy, portable]
driver: {language: c, sources: [driver.c]}
