"""A worker's life: import the backend, then answer requests until the command goes away."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import os
import resource
import signal
import warnings
from multiprocessing.connection import Connection
from typing import Any

from ..model import ConformError
from ..process import Service
from .device import Device


def start(connection: Connection, activity: Any, log: str, service: Service, name: str) -> None:
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    faulthandler.enable(descriptor, all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")

    def announce(text: str) -> None:
        activity.value = text.encode()[: len(activity) - 1]

    answer = importlib.import_module(service.module).answer
    try:
        device = Device.load(service.package, name, service.junk_memory)
    except ConformError as error:
        connection.send(error)
        return
    connection.send(device.backend)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            for each in answer(connection.recv(), device, announce):
                announce("")
                os.ftruncate(descriptor, 0)
                connection.send(each)
