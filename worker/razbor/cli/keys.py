"""keys."""

from typing import Annotated, Literal

import typer

from razbor.cli.terminal import say, show_table

app = typer.Typer()
keys = typer.Typer(help="Create, list and revoke keys for the HTTP API and the desk.", no_args_is_help=True)
app.add_typer(keys, name="keys")


@keys.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. Their answers are recorded under this name.")],
    role: Annotated[Literal["producer", "reviewer", "admin"], typer.Option(help="What it may do.")],
) -> None:
    """Print a new key. It is stored hashed, and cannot be shown again."""
    from razbor import Client

    with Client(own_workers=False) as client:
        print(client.keys.create(name, role))


@keys.command("list")
def list_keys() -> None:
    """Show every key's name and role."""
    from razbor import Client

    with Client(own_workers=False) as client:
        found = client.keys.listing()
    show_table(
        ("name", "role", "created", "revoked"),
        [
            (
                key.name,
                key.role,
                f"{key.created_at.astimezone():%Y-%m-%d %H:%M}",
                key.revoked_at and f"{key.revoked_at.astimezone():%Y-%m-%d %H:%M}",
            )
            for key in found
        ],
    )


@keys.command()
def revoke(name: str) -> None:
    """End a key, and its sign-ins to the desk, at once."""
    from razbor import Client

    with Client(own_workers=False) as client:
        client.keys.revoke(name)
    say(f"The key {name!r} is revoked.")
