import click

from underfoot_tools.reports.tables import text_table


@click.command()
def boards() -> None:
    """List the boards and sensors that `flash` and `install` know."""
    from underfoot_tools.firmware.profiles import Board, Sensor, profiles

    known = profiles(Board).values()
    rows = [(board.name, board.about, ", ".join(board.systems), board.sensor) for board in known]
    click.echo(text_table(["--board", "", "Systems", "Usual sensor"], rows) + "\n")
    sensors = [
        (name, sensor.about, ", ".join(board.name for board in known if sensor.attachment(board)))
        for name, sensor in profiles(Sensor).items()
    ]
    click.echo(text_table(["--sensor", "", "Boards"], sensors))
