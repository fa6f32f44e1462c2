"""Turn a failure into one plain message and exit status 2."""

import functools
import sys
import traceback
from collections.abc import Callable
from typing import ParamSpec

import typer

P = ParamSpec("P")

FAILED = 2
_EXTRA_OF = {"timm": "timm", "torchvision": "timm", "psycopg": "postgres"} | dict.fromkeys(
    [
        "torch",
        "onnx",
        "safetensors",
        "sklearn",
        "scipy",
        "matplotlib",
        "transformers",
        "huggingface_hub",
    ],
    "train",
)


def explained(command: Callable[P, None]) -> Callable[P, None]:
    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except (typer.Exit, typer.Abort, typer.BadParameter):
            raise
        except BrokenPipeError:
            raise typer.Exit(FAILED) from None
        except Exception as error:
            # Python's own status for a crash is 1, which here would mean "likely fake".
            print(f"Error: {_message(error)}", file=sys.stderr)
            raise typer.Exit(FAILED) from None

    return run


def _message(error: Exception) -> str:
    from vouchdesk.errors import VouchdeskError
    from vouchdesk_models.errors import ModelsError

    if isinstance(error, VouchdeskError | ModelsError | OSError):
        return str(error)
    missing = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else ""
    if extra := _EXTRA_OF.get(missing):
        return f'This needs {missing}. In the Vouchdesk folder, run: pip install ".[{extra}]"'
    return "This is a bug in Vouchdesk.\n" + "".join(traceback.format_exception(error))
