import click

from underfoot_tools.reports.tables import text_table


@click.command()
def cameras() -> None:
    """List the attached cameras, with the SOURCE for each."""
    from underfoot_tools.board.cameras import attached_cameras

    troubles: list[str] = []
    rows = attached_cameras(warn=troubles.append)
    for trouble in troubles:
        click.echo(trouble, err=True)
    none = "No other camera was found" if troubles else "No camera is attached"
    click.echo(text_table(["Source", "Camera"], rows) if rows else f"{none}; sim: works without one.")
