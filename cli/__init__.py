"""The ``gazelab`` command. Each command imports what it needs, so that help comes at once."""

import atexit
import errno
import gc
import io
import logging
import signal
import sys
from typing import Annotated

import typer

from . import analysis, demo, export, files, predictability, recommend, simulator, study, train

_OPENCV_OUT_OF_MEMORY = ("Insufficient memory", "std::bad_alloc")  # it has one type of error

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
    name = command.__name__.strip("_").replace("_", "-")
    summary = (command.__doc__ or "").partition("\n")[0]  # or the list of commands cuts it short
    app.command(name, short_help=summary)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gazelab {version('gazelab')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Record where people look at photographs, and test which saliency model predicts it."""
    # Python would search all the libraries' objects for cycles as they load, and again at exit.
    # Rarer searches are longer ones, though, which could delay an image in a session.
    if context.invoked_subcommand not in ("run", "demo"):
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)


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
        if message := _message(error):
            sys.exit(f"Error: {message}")
        raise


def _message(error: Exception) -> str:
    """What to tell the user. It is empty for a fault of ours, whose traceback is wanted."""
    from ..stimuli import GazelabError

    if isinstance(error, GazelabError):
        return str(error)
    if (
        isinstance(error, MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        or any(words in str(error) for words in _OPENCV_OUT_OF_MEMORY)
    ):
        return "There is not enough memory. Close other programs, or use a machine with more."
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the disk."
    return ""
