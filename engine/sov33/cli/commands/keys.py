from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sov33.cli import flags
from sov33.cli.printing import emit, note, say, table

if TYPE_CHECKING:
    from sov33.keys.files import Token
    from sov33.keys.managing import KeyInfo

_name = click.argument("name", default="default")


def _hsm_flags(command: flags.F) -> flags.F:
    library = click.Path(exists=True, dir_okay=False, resolve_path=True)
    module = click.option("--hsm", type=library, help="Keep the key in this PKCS#11 library's HSM.")
    return module(click.option("--token", help="The label of the HSM's token.")(command))


@click.group(
    "keys", short_help="Manage signing keys, and whose you trust.", invoke_without_command=True
)
@flags.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Manage signing keys, and whose you trust. Alone, it lists them.

    \b
    Example:
      sov33 keys publish --output keys.json
    """
    if context.invoked_subcommand is None:
        context.forward(list_)


@command.command("list")
@flags.as_json
def list_(as_json: bool) -> None:
    """List your own keys, and those that you trust or have revoked.

    \b
    Example:
      sov33 keys list
    """
    from sov33.keys import managing

    if not (found := managing.listing()):
        note("There is no key yet. The first run makes one, and so does `sov33 keys create`.")
    _show(found, as_json)


@command.command()
@_name
@_hsm_flags
@flags.as_json
def create(name: str, hsm: str | None, token: str | None, as_json: bool) -> None:
    """Make a key, in a file or in an HSM whose PIN is in SOV33_HSM_PIN.

    \b
    Example:
      sov33 keys create lab --hsm /usr/lib/softhsm/libsofthsm2.so --token sov33
    """
    from sov33.keys import managing, ring

    _show([managing.describe(ring.create(name, _token(hsm, token)))], as_json)


@command.command()
@_name
@_hsm_flags
@flags.as_json
def rotate(name: str, hsm: str | None, token: str | None, as_json: bool) -> None:
    """Make a key's successor, endorsed by it. Earlier receipts stay valid.

    \b
    Example:
      sov33 keys rotate lab
    """
    from sov33.keys import managing, ring

    _show([managing.describe(ring.rotate(name, _token(hsm, token)))], as_json)


@command.command()
@click.argument("key")
@flags.as_json
def revoke(key: str, as_json: bool) -> None:
    """Reject all that KEY ever signed: a public key, or one of your own.

    Your newest key is rotated first. Publish your list again, so that others learn of it.

    \b
    Example:
      sov33 keys revoke lab.2
    """
    from sov33.keys import managing

    _show([managing.revoke(key)], as_json)


@command.command()
@_name
@click.option("--title", help="What others will see the list called. [default: NAME]")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: standard output]")
@flags.as_json
def publish(name: str, title: str | None, output: Path | None, as_json: bool) -> None:
    """Write the signed list of a key's generations. It holds no secret.

    \b
    Example:
      sov33 keys publish lab --output keys.json
    """
    from sov33.keys import managing
    from sov33.receipts.format import pretty
    from sov33.writing import replace_file

    listed = managing.publish(name, title)
    if output is not None:
        replace_file(output, pretty(listed))
    emit(listed) if as_json else say(str(output or pretty(listed).decode().rstrip()))


@command.command()
@click.argument("source", metavar="FILE|HEX")
@flags.as_json
def trust(source: str, as_json: bool) -> None:
    """Trust a published list, which makes its keys sovereign, or one public key.

    \b
    Example:
      sov33 keys trust keys.json
    """
    from sov33.keys import managing
    from sov33.keys.trust import public_key

    if key := public_key(source):
        _show([managing.trust_key(key)], as_json)
    else:
        listed = managing.trust_list(Path(source))
        _show([info for info in managing.listing() if listed.has(info.verify_key)], as_json)


def _token(module: str | None, label: str | None) -> "Token | None":
    from sov33.keys.files import Token

    if (module is None) != (label is None):
        raise click.UsageError("--hsm and --token go together.")
    return Token(module, label) if module and label else None


def _show(keys: Sequence["KeyInfo"], as_json: bool) -> None:
    if as_json:
        for key in keys:
            emit(key)
        return
    table((key.name or "-", key.verify_key, key.place, key.state, _term(key)) for key in keys)


def _term(key: "KeyInfo") -> str:
    return f"{key.not_before:.10} to {key.not_after:.10}" if key.not_before else ""
