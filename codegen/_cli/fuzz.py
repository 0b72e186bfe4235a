"""The `backendgen fuzz` command."""

import contextlib
from typing import Annotated

import typer

from .options import Package, Timeout, words


def fuzz(
    package: Package,
    programs: Annotated[int, typer.Option(min=1, help="How many programs to run.")] = 1000,
    seed: Annotated[
        int, typer.Option(min=0, help="The first program's seed. Each has the next.")
    ] = 0,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Operators to leave out, such as 'fft_*'."),
    ] = None,
    timeout: Timeout = 60,
    compiled: Annotated[
        bool, typer.Option("--compiled", help="Run the programs under plain torch.compile.")
    ] = False,
) -> None:
    """Test a backend against the CPU, with random programs.

    Each failure is printed as a short program that reproduces it.
    """
    # Imported here so that the other commands do not wait for it.
    from .._tools.fuzz.campaign import Campaign

    campaign = Campaign(package, words(skip), timeout, typer.echo, compiled)
    with contextlib.closing(campaign):
        passed = campaign.run(range(seed, seed + programs))
    raise typer.Exit(0 if passed else 1)
