"""`serve`."""

from typing import Annotated

from typer import Option

from fakehin.cli import flags
from fakehin.errors import require


def serve(
    ckpt: flags.Ckpt,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a token. 0.0.0.0 is every interface.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = 8000,
    token: Annotated[
        str | None, Option(metavar="SECRET", envvar="FAKEHIN_TOKEN", help="What every client must send.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name to answer to, as a proxy's. Repeatable.")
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
