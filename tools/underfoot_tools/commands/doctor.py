from pathlib import Path

import click

from . import PATH, claim_output, overwrite_option
from .deploy_options import store


@click.command()
@click.option("--config", type=PATH, help="Check this config.  [default: the service's]")
@click.option("--bundle", type=PATH, metavar="ZIP", help="Also pack logs, config and versions, without secrets.")
@overwrite_option
def doctor(config: Path | None, bundle: Path | None, overwrite: bool) -> None:
    """Check versions, model, cache, service, camera, ROS, autopilot and budget. Exits with 3 if one fails."""
    from underfoot_tools.board.bug_report import write_bug_report
    from underfoot_tools.board.doctor import Doctor

    if bundle:
        claim_output(bundle, overwrite)
    examination = Doctor(store().root, config)
    findings = []
    for finding in examination.findings():
        click.echo(finding)
        findings.append(finding)
    if bundle:
        write_bug_report(bundle, examination, "\n".join(map(str, findings)))
        click.echo(f"Wrote {bundle}.")
    if any(finding.outcome == "FAIL" for finding in findings):
        raise click.exceptions.Exit(3)
