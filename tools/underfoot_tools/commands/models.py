import click


@click.command()
@click.argument("names", metavar="[MODEL]...", nargs=-1)
def models(names: tuple[str, ...]) -> None:
    """Describe model files, or else the shipped models."""
    from underfoot.model.file import load_model
    from underfoot.model.shipped import shipped_names

    for name in names or shipped_names():
        spec = load_model(name).spec
        size = f"{spec.extractor.width}x{spec.extractor.height}"
        click.echo(f"{name}: {spec.method} for {spec.input} frames, working at {size}")
        for label, entry in enumerate(spec.classes):
            role = f" ({entry.role})" if entry.role else ""
            click.echo(f"  {label:2} {entry.colour} {entry.name}{role}")
        if spec.credit:
            click.echo(f"  {spec.credit}")
