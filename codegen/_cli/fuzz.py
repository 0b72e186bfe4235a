"""The `backendgen fuzz` command."""

import contextlib
from typing import Annotated

import typer

from .options import Package, Timeout, words


def fuzz(
    package: Package,
    programs: Annotated[int, typer.Option(min=1, help="How many programs to run.")] = 1000,
    seed: Annotated[
        int, typer.Option(min=0, help="The first program's seed. Each later program adds 1.")
    ] = 0,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="End a program before these operators, such as 'fft_*'. May be repeated.",
        ),
    ] = None,
    timeout: Timeout = 60,
    compiled: Annotated[
        bool,
        typer.Option("--compiled", help="Run the programs under torch.compile's default backend."),
    ] = False,
) -> None:
    """Test a backend against the CPU, with random programs.

    Each kind of failure is printed as a short script that reproduces it, and the exit status is 1.
    """
    # Imported late, so that the other commands start faster.
    from .._tools.fuzz.campaign import Campaign

    campaign = Campaign(package, words(skip), timeout, typer.echo, compiled)
    with contextlib.closing(campaign):
        passed = campaign.run(range(seed, seed + programs))
    raise typer.Exit(0 if passed else 1)
