"""`serve`."""

from typing import Annotated

from typer import Option

from fakehin.cli import flags
from fakehin.errors import require


def serve(
    ckpt: flags.Ckpt,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on, such as 0.0.0.0. Any but loopback needs a token.",
        ),
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port. 0 picks a free one.")] = 8000,
    token: Annotated[
        str | None,
        Option(metavar="SECRET", envvar="FAKEHIN_TOKEN", help="A secret that every client must send."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Another host name to answer to, such as a proxy's. Repeatable."),
    ] = None,
    accelerator: flags.Accelerator = None,
    plugin: flags.Plugin = None,
) -> None:
    """Serve a model: a page to paste or upload claims on, and JSON endpoints. It stores no claim."""
    for module in ("fastapi", "uvicorn"):
        require(module, "serve")
    from fakehin.serving import server

    server.check_access(host, allow_host or (), token)
    with server.listen(host, port) as listener:
        from fakehin import api

        flags.load_plugins(plugin)
        server.run(api.load(ckpt, accelerator or "auto"), listener, host, allow_host or (), token)
