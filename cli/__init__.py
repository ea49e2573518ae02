"""The ``gazelab`` command. Each command imports what it needs, so that help comes at once."""

import io
import logging
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from . import analysis, demo, export, files, predictability, recommend, simulator, study, train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_OPERATOR = (study.init, study.check, study.run, study.status, study.fetch, simulator.simulate_smi)
_ANALYST = (
    analysis.analyze,
    analysis.saliency,
    predictability.predictability,
    recommend.recommend,
    train.train,
    files.info,
    files.import_,
    export.export,
)
for command in (demo.demo, *_OPERATOR, *_ANALYST):
    app.command(command.__name__.strip("_").replace("_", "-"))(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gazelab {version('gazelab')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Record where people look at photographs, and test which saliency model predicts it."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must not fail on a narrow code page
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("gazelab")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # A closed terminal or a polite kill ends a session as Ctrl-C does, with its file written.
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        app()
    except Exception as error:
        from ..stimuli import GazelabError

        if isinstance(error, OSError) and error.strerror:
            place = f"{error.filename}: " if error.filename else ""
            sys.exit(
                f"Error: {place}{error.strerror}. Check the path, its permissions and the disk."
            )
        if isinstance(error, GazelabError):
            sys.exit(f"Error: {error}")
        raise
