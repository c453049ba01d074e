"""The `neurosat` command. Each subcommand imports what it needs when it runs, so that all of them start quickly."""

import typer

from neurosat_ros.cli import (
    adapt,
    bench,
    codegen,
    commission,
    describe,
    fly,
    identify,
    new,
    operate,
    paper,
    recordings,
    run,
    train,
)

app = typer.Typer(
    help="Turn a satellite at commanded rates with a neural network driving its reaction wheels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command(context_settings=operate.NEGATIVE_NUMBERS)(operate.steer)
app.command()(operate.arm)
app.command()(operate.stop)
app.command()(operate.status)
app.command()(fly.simulate)
app.command()(recordings.plot)
app.command()(recordings.export)
app.command()(identify.identify)
app.command()(new.new)
app.command()(describe.check)
app.command("list")(describe.list_presets)
app.command()(commission.commission)
app.command()(train.train)
app.command()(train.dataset)
app.command()(bench.bench)
app.command()(bench.episode)
app.command()(codegen.codegen)
app.command()(codegen.upload)
app.command()(paper.paper)
app.command()(adapt.adapt)


def main() -> None:
    app(prog_name="neurosat")
