"""The `backendgen explain` command."""

from typing import Annotated

import typer

from .._plan.backend import plan_backend
from .._tools import explain as _explain
from .options import SchemaPath

_OPERATOR = typer.Argument(metavar="OP", help="An operator, such as add.Tensor or one of yours.")


def explain(schema: SchemaPath, operator: Annotated[str, _OPERATOR]) -> None:
    """Show an operator's signature and forms, and what serves it for each dispatch key."""
    typer.echo(_explain.explain(plan_backend(schema), operator))
