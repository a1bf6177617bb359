from pathlib import Path
from typing import Any

import click

from . import PATH, POSITIVE, claim_output, overwrite_option
from .loop_options import config_of, loop_options

SECONDS = 10.0


@click.command()
@loop_options
@click.option("--seconds", type=POSITIVE, help="How long to run.  [default: 10 for a live source]")
@click.option("--compare", type=PATH, help="A recorded run or a saved profile to set beside this one.")
@click.option(
    "--json", "json_path", type=PATH, help="Save the figures to this file; - prints them instead of the tables."
)
@click.option("--html", type=PATH, help="Write a report with plots to this file.")
@overwrite_option
def profile(
    *,
    frames: int | None,
    seconds: float | None,
    compare: Path | None,
    json_path: Path | None,
    html: Path | None,
    overwrite: bool,
    **flags: Any,
) -> None:
    """Time the real loop on SOURCE, or read a recorded run's own times. Exits with 3 if the budget fails."""
    import msgspec

    from underfoot.system.address import is_path
    from underfoot.system.files import whole_file
    from underfoot.system.names import texts_within
    from underfoot_tools.following import follow, refuse_if_cut_short
    from underfoot_tools.profiling import present
    from underfoot_tools.profiling.figures import read_profile, recorded_file
    from underfoot_tools.profiling.measure import measure, time_shipped
    from underfoot_tools.reports.page import write_page

    printed = json_path == Path("-")
    for path in filter(None, (html, None if printed else json_path)):
        claim_output(path, overwrite)
    other = read_profile(compare) if compare else None
    config = config_of(flags)
    source = flags["source"]
    if source and not flags["model_name"] and is_path(source) and recorded_file(Path(source)):
        result = read_profile(Path(source), config.said("budget").get("ms"))
    else:
        loop = config.loop(frames)
        usual_seconds = SECONDS if loop.source.live and not frames else None
        result, kept = measure(loop, follow(loop, frames), seconds or usual_seconds)
        if not seconds:
            refuse_if_cut_short(loop)
        result.shipped_p99_ms = time_shipped(kept, config.model.threads)

    tables = present.tables(result, other)
    figures = msgspec.json.encode(texts_within(msgspec.to_builtins(result)))
    click.echo(figures if printed else "\n".join([*map(str, tables), present.verdict(result)]))
    if json_path and not printed:
        with whole_file(json_path) as partial:
            partial.write_bytes(figures)
    if html:
        write_page(html, "underfoot latency profile", present.finding(result), [*present.plots(result, other), *tables])
    if not result.passed:
        raise click.exceptions.Exit(3)
