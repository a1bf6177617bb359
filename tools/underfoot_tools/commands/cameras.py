import click

from underfoot_tools.reports.tables import text_table


@click.command()
def cameras() -> None:
    """List the attached cameras, with the SOURCE for each."""
    from underfoot_tools.board.cameras import attached_cameras

    rows = attached_cameras(warn=lambda text: click.echo(text, err=True))
    click.echo(text_table(["Source", "Camera"], rows) if rows else "No camera is attached; sim: works without one.")
